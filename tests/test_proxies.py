"""Every app's calls follow the proxy variables, and stand-ins on loopback work all the same."""

import socket
import socketserver
import threading

import pytest

from jobs import http
from jobs.testing import run_jobs
from jobs.testing.server import serve
from releases.stores.endpoint import Endpoint
from tests.support import manage
from webhooks import stores
from webhooks.testing import StandIn

CLIENTS = {
    "webhooks": lambda: stores.client(http.judge).with_limit(None),
    "releases": lambda: Endpoint("https://store.test", None).client(),
}


@pytest.fixture
def proxied(monkeypatch):
    """The request lines that reached a proxy, which refuses them all. Every name is loopback."""
    lines = []

    class Proxy(socketserver.StreamRequestHandler):
        def handle(self):
            lines.append(self.rfile.readline().decode().strip())
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")

    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: resolve("127.0.0.1", *a, **k))
    with socketserver.TCPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://team:open-sesame@127.0.0.1:{server.server_address[1]}"
        direct = "10.0.0.0/8, fd00::/8, near.test"
        for name, value in {"http_proxy": url, "https_proxy": url, "no_proxy": direct}.items():
            monkeypatch.delenv(name, raising=False)
            monkeypatch.setenv(name.upper(), value)
        stores.client.cache_clear()
        yield lines
        stores.client.cache_clear()
        server.shutdown()


def no_content(environ, start):
    start("204 No Content", [])
    return []


@pytest.mark.parametrize("app", CLIENTS)
def test_a_store_is_called_through_a_tunnel(proxied, app):
    with serve(no_content) as url, pytest.raises(http.Unavailable, match="407") as error:
        CLIENTS[app]().get(url.replace("http://127.0.0.1", "https://store.test"))

    assert [line.split(":")[0] for line in proxied] == ["CONNECT store.test"]
    assert "sesame" not in str(error.value)


@pytest.mark.parametrize("app", CLIENTS)
@pytest.mark.parametrize("host", ["near.test", "localhost", "127.0.0.1"])
def test_loopback_and_what_no_proxy_names_are_called_directly(proxied, app, host):
    with serve(no_content) as url:
        answer = CLIENTS[app]().get(url.replace("127.0.0.1", host))

    assert (answer.status_code, proxied) == (204, [])


def test_the_stores_stand_in_works_behind_a_proxy(db, proxied):
    with StandIn(seed=1) as stand_in:
        stand_in.google().subscribe()
        stand_in.deliver()
        run_jobs()

        assert (stand_in.differences(), proxied) == ([], [])


def test_a_command_starts_without_an_http_library(db):
    heavy = "{'httpx', 'requests', 'google.auth'}"
    code = f"import sys, webhooks.handlers, releases.handlers; print(*{heavy} & set(sys.modules))"

    assert manage("shell", "-v0", "-c", code).stdout.strip() == ""
