import json
import subprocess
import sys
from datetime import timedelta
from io import StringIO

import pytest
from django.core import checks
from django.core.management import CommandError, call_command
from django.db.models import F

import jobs
from jobs.declare import registry
from jobs.models import Job, Outbox, Worker
from jobs.operate import health
from jobs.testing import run_jobs
from jobs.worker import heartbeat
from jobs.worker.board import Board
from tests.jobs.support import claim, state
from tests.support import CHECKOUT

pytestmark = pytest.mark.django_db


def run(*arguments):
    call_command("jobs", *map(str, arguments), stdout=(output := StringIO()))
    return output.getvalue()


def ask(*arguments):
    return json.loads(run(*arguments, "--json"))


def a_worker(name="w"):
    heartbeat.register(name, Board(1), registry.queue_names(), 1)


@pytest.fixture
def bill():
    @jobs.handler(name="bill", max_attempts=1)
    def bill(order: int, api_key: str = ""):
        return 10 // order

    return bill


def test_enqueue_show_and_retry(bill):
    job_id = ask("enqueue", "bill", '{"order": 0, "api_key": "hush"}')["id"]
    assert "no worker serves the queue default" in run("show", job_id)
    run_jobs()

    shown = run("show", job_id)
    assert "10 // order" in shown
    assert "hush" not in shown
    assert ask("status")["jobs"]["failed"] == 1
    assert ask("retry", "--handler", "bill") == {"retried": 1}
    assert ask("cancel", job_id) == {"cancelled": 1}
    with pytest.raises(CommandError, match="not cancelled: its state is cancelled"):
        run("cancel", job_id)


def test_a_file_as_editors_save_it(bill, tmp_path):
    (file := tmp_path / "orders.jsonl").write_bytes(
        b'\xef\xbb\xbf{"order": 1}\r\n\r\n [2]\r\n{"order": 5}'
    )

    assert ask("enqueue", "bill", "--file", file)["count"] == 3
    assert [job.result for job in run_jobs()] == [10, 5, 2]


@pytest.mark.parametrize(
    "line",
    [
        b"{order: 1}",
        b'{"order": "x"}',
        b'{"order": NaN}',
        b"7",
        b"[1, 2, 3]",
        b"[" * 10**5,
        b"\xff",
    ],
    ids=lambda line: repr(line[:15]),
)
def test_a_bad_line_is_named_and_nothing_is_enqueued(bill, tmp_path, line):
    (file := tmp_path / "orders.jsonl").write_bytes(
        b'{"order": 1}\n\n' + line + b'\n{"order": 2}\n'
    )

    with pytest.raises(CommandError, match="line 3: "):
        run("enqueue", "bill", "--file", file)

    assert not Job.objects.exists()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["enqueue", "bil"], "Did you mean 'bill'"),
        (["enqueue", "bill", "--file", "/nonexistent"], "Cannot read"),
        (["show", 10**30], "There is no job"),
        (["retry"], "Give job ids"),
        (["cancel", "--flow", 404], "There is no flow"),
        (["pause", "defualt"], "Did you mean 'default'"),
        (["limit", "default", "--rate", "fast"], "is not a rate"),
        (["limit", "default", "--concurrency", "0"], "whole number"),
        (["limit", "default", "--concurrency", "9" * 5000], "whole number"),
        (["dismiss", "--flow", 404], "There is no flow"),
        (["pause", "caf\udce9"], "is not UTF-8"),
        (["pause", "default", "--queue", "shop"], "not allowed with"),
        (["worker", "--json"], "unrecognized arguments"),
        (["worker", "shpo"], "Did you mean 'shop'"),
    ],
)
def test_bad_input_is_named(bill, arguments, complaint):
    with pytest.raises(CommandError, match=complaint):
        run(*arguments)


@pytest.mark.parametrize("subject", [["default"], ["--handler", "bill"], ["bill"]])
def test_pause_and_resume(bill, subject):
    job = bill.enqueue(1)

    run("pause", *subject)
    assert run_jobs() == []
    run("resume", *subject)

    assert run_jobs() == [job]


def test_status_counts_each_queue(bill):
    bill.enqueue_many([{"order": 1}] * 3)
    bill.using(run_after=60).enqueue(1)
    claim(size=1)
    run("limit", "default", "--concurrency", "1")

    queue = next(queue for queue in ask("status")["queues"] if queue["name"] == "default")

    assert (queue["due"], queue["scheduled"], queue["running"]) == (2, 1, 1)
    assert "concurrency 1" in run("status")


def kinds():
    return [problem.kind for problem in health.problems()]


def test_health_fails_for_due_work_that_nobody_will_do(bill):
    assert ask("health") == {"healthy": True, "problems": []}
    job = bill.enqueue(1)
    with pytest.raises(CommandError):
        run("health")
    assert kinds() == ["no-worker"]

    a_worker()
    assert kinds() == []
    assert "waits for a free worker" in jobs.explain(job)

    Worker.objects.update(handlers=[])
    assert kinds() == ["unknown-handler"]
    assert "knows the handler bill" in jobs.explain(job)


def test_health_finds_the_oldest_due_job_behind_higher_priorities(bill):
    a_worker()
    old = bill.enqueue(1)
    bill.using(priority=5).enqueue(1)

    Outbox.objects.filter(pk=old.pk).update(due_at=F("due_at") - timedelta(hours=1))

    assert kinds() == ["backlog"]


def test_workers_that_differ_are_reported():
    a_worker("old")
    jobs.queue("default", rate="1/s")
    a_worker("new")

    assert [(one.kind, one.subject) for one in health.problems()] == [
        ("workers-differ", "declarations")
    ]


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        ({"concurrency": 1}, "queue q is at its concurrency limit of 1"),
        ({"group_concurrency": 1}, "Its group is at its concurrency limit"),
        ({"rate": "1/h"}, "queue q is at its rate limit of 1/h"),
        ({"group_rate": "1/h"}, "Its group is at its rate limit"),
        ({"ordered": True}, "runs in order"),
    ],
)
def test_a_job_names_the_limit_in_its_way(policy, reason):
    jobs.queue("q", **policy)
    sync = jobs.handler(name="sync", queue="q", group_by=["shop"])(lambda shop: None)
    _, second = sync.enqueue_many([{"shop": 1}] * 2)
    a_worker()

    claim("q", size=1)

    assert (state(second), reason in jobs.explain(second)) == ("pending", True)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"name": "nap"}, "'nap' is used by both"),
        ({"former_names": ["nap"]}, "'nap' is used by both"),
        ({"queue": "mail"}, "'mail', which is not declared"),
        ({"once_per": ["order"]}, "names 'order', which is not an argument"),
        ({"group_by": ["shop"]}, "names 'shop', which is not an argument"),
    ],
)
def test_check_refuses_a_mistaken_declaration(options, complaint):
    jobs.handler(**options)(lambda order_id: None)

    (error,) = checks.run_checks(tags=["jobs"])

    assert complaint in error.msg


@pytest.mark.parametrize(
    "value",
    [
        *({"THREAD": 1}, {"THREADS": 0}, {"THREADS": True}, {"KEEP_KEYS": "30d"}),
        *({"AROUND": ["no.such"]}, {"AROUND": None}, {"AROUND": [print]}),
        *({"HEARTBEAT_URL": 7}, {"METRICS_TOKEN": 7}),
    ],
)
def test_check_refuses_a_bad_setting(settings, value):
    settings.JOBS = value

    (error,) = checks.run_checks(tags=["jobs"])

    assert next(iter(value)) in error.msg


def test_importing_jobs_needs_no_settings_and_loads_no_models():
    code = "import jobs, sys; assert 'jobs.models' not in sys.modules; print(jobs.queue.__name__)"

    assert subprocess.check_output([sys.executable, "-c", code], cwd=CHECKOUT, env={}) == b"queue\n"


def test_filters_follow_former_names_and_refuse_a_misspelling(bill):
    job = bill.enqueue(1)
    del registry.handlers["bill"]
    jobs.handler(name="invoice", former_names=["bill"])(bill.function)

    with pytest.raises(CommandError, match="Did you mean 'invoice'"):
        run("cancel", "--handler", "invoce")
    with pytest.raises(CommandError, match="Did you mean 'default'"):
        run("cancel", "--queue", "defualt")
    assert run("cancel", "--handler", "invoice") == "1 job cancelled.\n"
    assert state(job) == "cancelled"


def test_cancelling_a_running_job_twice(bill):
    job = bill.enqueue(1)
    claim()
    run("cancel", job.pk)

    with pytest.raises(CommandError, match="being cancelled already"):
        run("cancel", job.pk)
    assert "It may have been pruned" in jobs.explain(job.pk + 1)


def test_a_file_past_the_limit_is_refused(bill, tmp_path, monkeypatch):
    (file := tmp_path / "orders.jsonl").write_text("[1]\n[2]\n")
    assert run("enqueue", "bill", "--file", file) == "Enqueued 2 jobs.\n"
    monkeypatch.setattr("jobs.operate.intake.MAX_BYTES", 7)

    with pytest.raises(CommandError, match="Split it"):
        run("enqueue", "bill", "--file", file)


def test_health_fails_for_a_flow_that_only_lacks_a_worker(bill):
    done = bill.enqueue(1)
    run_jobs()

    bill.using(after=[done]).enqueue(1)

    assert kinds() == ["no-worker"]


def test_show_masks_secrets_in_the_result_too():
    job = jobs.handler(name="log_in")(lambda: {"access_token": "hush"}).enqueue()
    run_jobs()

    assert ask("show", job.pk)["result"] == {"access_token": "***"}


def test_djangos_own_options_may_follow_the_sub_command():
    assert ask("health", "-v", 0, "--traceback", "--no-color", "--skip-checks")["healthy"]
