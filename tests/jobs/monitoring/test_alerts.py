from datetime import timedelta

import pytest
from django.core import checks
from django.db.models import F

import jobs
from jobs import signals
from jobs.models import Alert, Job, Worker
from jobs.monitoring import alerts, ping, routines
from jobs.testing.server import serve
from tests.jobs.shop import handlers as shop
from tests.jobs.shop.models import Mark
from tests.jobs.support import finished
from tests.support import wait_until


@pytest.fixture
def heard(db):
    heard = []

    def listen(signal, problem, **kwargs):
        if heard == ["down"]:
            raise OSError("The pager is down.")
        is_new = signal is signals.problem_appeared
        heard.append((problem.severity if is_new else "cleared", problem.subject))

    signals.problem_appeared.connect(listen)
    signals.problem_cleared.connect(listen)
    yield heard
    signals.problem_appeared.disconnect(listen)
    signals.problem_cleared.disconnect(listen)


def look_twice():
    """Now, and a minute later."""
    alerts.look()
    minute = timedelta(minutes=1)
    Alert.objects.update(first_seen_at=F("first_seen_at") - minute, seen_at=F("seen_at") - minute)
    alerts.look()


def test_a_problem_is_announced_once_again_when_it_worsens_and_when_it_clears(heard, till):
    for count in (1, 1, 50, 50):
        till.fail(count)
        look_twice()
    assert heard == [("warning", "charge"), ("error", "charge")]

    jobs.dismiss(Job.objects.all())
    look_twice()
    look_twice()
    assert heard[2:] == [("cleared", "charge")]


def test_a_blip_is_neither_announced_nor_cleared(heard):
    jobs.pause("default")
    alerts.look()
    jobs.resume("default")
    look_twice()
    assert heard == []

    jobs.pause("default")
    look_twice()
    jobs.resume("default")
    alerts.look()
    jobs.pause("default")
    look_twice()
    assert heard == [("warning", "default")]


def test_an_alert_that_no_receiver_took_is_sent_again(heard):
    heard.append("down")
    jobs.pause("default")
    look_twice()

    heard.clear()
    alerts.look()

    assert heard == [("warning", "default")]


def test_nothing_runs_unless_it_is_asked_for():
    assert routines.wanted() == []


def monitor(pings, status="200 OK"):
    def application(environ, start_response):
        pings.append(environ["PATH_INFO"])
        start_response(status, [("Content-Length", "0")])
        return []

    return serve(application)


def test_a_ping_needs_a_live_worker_and_never_logs_its_address(db, settings, caplog):
    pings = []
    with monitor(pings, "500 Oops") as url:
        settings.JOBS = {"HEARTBEAT_URL": f"{url}/s3cret"}
        ping.send()
        assert pings == []

        Worker.objects.create(name="w", pid=1, threads=1, queues=[], handlers=[])
        ping.send()

    assert pings == ["/s3cret"]
    assert "ping failed (500)" in caplog.text
    assert "s3cret" not in caplog.text


def test_a_heartbeat_address_must_be_http(settings):
    settings.JOBS = {"HEARTBEAT_URL": "monitor.example/abc"}

    assert "must be an http" in checks.run_checks(tags=["jobs"])[0].msg


def test_two_real_workers_ping_and_announce_a_problem_once(start_worker):
    pings = []
    with monitor(pings) as url:
        for _ in range(2):
            start_worker(DJANGO_SETTINGS_MODULE="tests.jobs.monitoring.settings", PING_URL=url)
        wait_until(lambda: Worker.objects.count() == 2 and len(pings) > 2, 60)
        job = finished(shop.needs_mending.enqueue("Broken."))
        wait_until(Mark.objects.filter(name="appeared needs_mending").exists)

        jobs.dismiss(job)
        wait_until(Mark.objects.filter(name="cleared needs_mending").exists)

    assert Mark.objects.filter(name__endswith="needs_mending").count() == 2
