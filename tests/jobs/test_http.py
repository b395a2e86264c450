from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from urllib.parse import parse_qsl

import httpx
import pytest
from django.db import transaction
from hypothesis import given
from hypothesis import strategies as st

import jobs
from jobs import http
from jobs.models import Hold
from jobs.store import permits
from jobs.testing import run_jobs
from jobs.testing.server import serve
from tests.jobs.support import fresh
from tests.support import manage

SECRET = "s3cr3t" + "-value-0123"


@pytest.fixture(scope="module")
def service():
    """Answers with the status in the path, and echoes what it was sent."""

    def app(environ, start_response):
        body = f"you sent {environ.get('HTTP_X_TEAM')} and {environ['QUERY_STRING']}".encode()
        headers = [
            (name, value) for name, value in parse_qsl(environ["QUERY_STRING"]) if name[0].isupper()
        ]
        start_response(
            f"{environ['PATH_INFO'][1:4]} -", [("Content-Length", str(len(body))), *headers]
        )
        return [body]

    with serve(app) as url:
        yield url


@pytest.mark.parametrize(
    ("path", "error"),
    [
        ("/400", http.Refused),
        ("/404", jobs.PermanentError),
        ("/302?Location=/200", http.Refused),
        ("/408", http.Unavailable),
        ("/500", http.Unavailable),
        ("/503", http.Unavailable),
        ("/503?Retry-After=3", jobs.RetryLater),
        ("/429", jobs.RetryLater),
    ],
)
def test_each_answer_says_what_the_job_does_next(service, path, error):
    with http.Client(base_url=service) as client, pytest.raises(error, match=path[1:4]):
        client.get(path)


def test_retry_after_is_seconds_or_a_date():
    soon = format_datetime(datetime.now(UTC) + timedelta(seconds=100), usegmt=True)

    waits = [
        http.retry_after(httpx.Response(429, headers={"Retry-After": v})) for v in ("7", soon, "?")
    ]

    assert waits == [7, pytest.approx(100, abs=5), 30]


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126)) | st.integers().map(str))
def test_any_retry_after_gives_a_sane_wait(text):
    assert 0 < http.retry_after(httpx.Response(429, headers={"Retry-After": text})) <= 86_400


def test_a_service_that_differs_has_its_own_judge(service):
    def judge(response):
        return None if response.status_code == 404 else http.judge(response)

    with http.Client(base_url=service, judge=judge) as client:
        assert client.get("/404").status_code == 404


@pytest.mark.django_db
def test_a_429_holds_back_the_queue_and_spends_no_attempt(service):
    with http.Client(base_url=service, hold="queue") as client:
        job = jobs.handler(name="call")(lambda: client.get("/429?Retry-After=60")).enqueue()
        run_jobs(skip_delays=False)

    assert (fresh(job).attempts, Hold.objects.get().expires_at) == (0, fresh(job).due_at)


@pytest.mark.django_db
@pytest.mark.parametrize("fault", ["echo", "no answer", "bad header"])
def test_credentials_never_reach_the_stored_error(service, fault, caplog):
    caplog.set_level("INFO")
    with serve(lambda *_: []) as closed:
        pass
    url = f"{closed if fault == 'no answer' else service}/401/{SECRET * 2}?code={SECRET}a"
    headers = {"X-Team": SECRET + ("b\n" if fault == "bad header" else "b")}

    with http.Client(headers=headers) as client:
        job = jobs.handler(name="call", max_attempts=1)(lambda: client.get(url)).enqueue()
        run_jobs()

    assert "GET http://127.0.0.1" in fresh(job).error
    assert SECRET not in f"{fresh(job).error} {job.history().get().traceback} {job.log_lines()}"


@pytest.mark.django_db
def test_a_spent_limit_lets_go_of_the_worker(service):
    with http.Client(base_url=service, limit=("api", "2/h")) as client:
        client.get("/200"), client.get("/200")

        with pytest.raises(jobs.RetryLater) as wait:
            client.get("/200")

    assert wait.value.seconds == pytest.approx(3600, abs=30)


@pytest.mark.django_db(transaction=True)
def test_a_request_counts_even_if_its_transaction_rolls_back(service):
    with http.Client(base_url=service, limit=("api", "1/h")) as client:
        with transaction.atomic():
            client.get("/200")
            transaction.set_rollback(True)

        with pytest.raises(jobs.RetryLater):
            client.get("/200")


@pytest.mark.django_db(transaction=True)
def test_a_429_holds_its_limit_for_every_process(service):
    calls = [f"http.Client(limit=({name!r}, '9/s')).get('{service}/200')" for name in ("b", "a")]

    with http.Client(base_url=service, limit=("a", "9/s")) as client, transaction.atomic():
        with pytest.raises(jobs.RetryLater):
            client.get("/429?Retry-After=600")
        transaction.set_rollback(True)

    script = "from jobs import http; print({}); {}".format(*calls)
    other = manage("shell", "-c", script, check=False)
    assert "200" in other.stdout
    assert "RetryLater: The limit a is spent, or held after a 429." in other.stderr


@pytest.mark.django_db
def test_the_longest_hold_on_a_limit_stands_and_then_ends(service):
    permits.hold("api", 600)
    permits.hold("api", 60)

    with http.Client(base_url=service, limit=("api", "1/h")) as client:
        with pytest.raises(jobs.RetryLater) as wait:
            client.get("/200")
        Hold.objects.update(expires_at=datetime.now(UTC) - timedelta(seconds=1))

        assert wait.value.seconds == pytest.approx(600, abs=30)
        assert client.get("/200").is_success  # The request that was held took no permit.


@pytest.mark.django_db
def test_a_wait_that_is_not_a_429_leaves_the_limit_open(service):
    with http.Client(base_url=service, limit=("api", "100/s")) as client:
        with pytest.raises(jobs.RetryLater):
            client.get("/503?Retry-After=600")

        assert client.get("/200").is_success
