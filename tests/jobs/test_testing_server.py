import httpx
import pytest

from jobs.testing.server import HangUp, serve


def count_bytes(environ, start_response):
    if environ["PATH_INFO"] == "/hang-up":
        raise HangUp
    size = sum(map(len, iter(lambda: environ["wsgi.input"].read(1024), b"")))
    body = f"{size} {environ['jobs.socket'].getpeername()[1]}".encode()
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]


def test_requests_share_one_connection():
    with serve(count_bytes) as url, httpx.Client() as client:
        first, second = (client.post(url, content=b"x" * 5000).text for _ in range(2))

    assert first == second
    assert first.startswith("5000 ")


def test_an_application_can_hang_up():
    with serve(count_bytes) as url, pytest.raises(httpx.TransportError):
        httpx.get(f"{url}/hang-up")


def test_leaving_the_block_ends_open_connections():
    with httpx.Client() as client:
        with serve(count_bytes) as url:
            client.get(url)

        with pytest.raises(httpx.TransportError):
            client.get(url)
