import enum
import json
import logging
from contextlib import contextmanager

import pytest
from django.db import transaction
from hypothesis import given
from hypothesis import strategies as st

import jobs
from jobs.declare import registry
from jobs.declare.options import exponential
from jobs.logs import JsonFormatter
from jobs.models import Job
from jobs.states import Stage
from jobs.store import cancellation, recover
from jobs.testing import run_jobs
from tests.jobs.shop.models import Mark
from tests.jobs.support import claim, claim_all, events, expire, finish, fresh, ids, state

pytestmark = pytest.mark.django_db
logger = logging.getLogger("shop")


def failing(error, **options):
    @jobs.handler(**options)
    def fail():
        raise error

    return fail


def test_every_failed_attempt_is_kept_with_its_traceback(caplog):
    job = failing(KeyError("price"), max_attempts=3).enqueue()

    run_jobs()

    job.refresh_from_db()
    assert (job.state, job.attempts, job.error) == ("failed", 3, "KeyError: 'price'")
    assert [one.number for one in job.history() if "raise error" in one.traceback] == [1, 2, 3]
    assert job.history().first().traceback.splitlines()[1].endswith("in fail")
    assert [record.job_id for record in caplog.records if record.exc_info] == [job.pk] * 3


@given(st.integers(1, 10**6), st.floats(0, 1))
def test_the_default_backoff_doubles_up_to_an_hour_with_jitter(attempt, chance):
    ceiling = min(2 ** min(attempt, 20), 3600)

    assert exponential(attempt, lambda: chance) == pytest.approx(ceiling * (1 + chance) / 2)


def test_a_custom_backoff_sets_the_wait():
    job = failing(RuntimeError(), backoff=lambda attempt: attempt * 1000).enqueue()

    run_jobs(skip_delays=False)

    assert (fresh(job).due_at - job.due_at).total_seconds() == pytest.approx(1000, abs=30)
    assert "Attempt 1 failed, and the next is in 17 min" in jobs.explain(job)


def test_a_permanent_error_is_not_retried():
    job = failing(jobs.PermanentError("no such card")).enqueue()

    run_jobs()

    assert (state(job), events(job)) == ("failed", ["error"])


def test_retry_later_spends_no_attempt():
    calls = []

    @jobs.handler(max_attempts=1)
    def poll():
        calls.append(jobs.current().attempt)
        if len(calls) < 4:
            raise jobs.RetryLater(60, "still processing")

    job = poll.enqueue()
    run_jobs(skip_delays=False)
    assert "still processing" in jobs.explain(job)
    run_jobs()

    assert (calls, state(job)) == ([1, 1, 1, 1], "succeeded")


@pytest.mark.parametrize("error", [SystemExit(0), KeyboardInterrupt(), RuntimeError("a\0b\ud800")])
def test_no_exception_breaks_the_batch(error, caplog):
    caplog.set_level(logging.CRITICAL, "jobs")  # pytest cannot pass a lone surrogate on.
    bad = failing(error, max_attempts=1).enqueue()
    good = jobs.handler(name="good")(lambda: 1).enqueue()

    run_jobs()

    assert (state(bad), state(good)) == ("failed", "succeeded")
    assert fresh(bad).error.startswith(type(error).__name__)


def test_credentials_stay_out_of_stored_errors():
    secret = "hunter" + "2hunter2"
    text = f"https://me:{secret}@host/x?a=1&api_key={secret} with Bearer {secret}"
    job = failing(RuntimeError(text), max_attempts=1).enqueue()

    run_jobs()

    assert fresh(job).error == "RuntimeError: https://me:***@host/x?a=1&api_key=*** with Bearer ***"
    assert secret not in fresh(job).history().get().traceback


@pytest.mark.parametrize("result", [object(), float("inf"), "\0", "x" * 2**21], ids=type)
def test_a_result_that_cannot_be_stored_fails_the_job_without_a_rerun(result):
    job = jobs.handler(name="odd")(lambda: result).enqueue()

    run_jobs()

    assert (state(job), fresh(job).attempts) == ("failed", 1)
    assert "The result" in fresh(job).error


def test_an_unknown_handler_is_left_for_a_worker_that_knows_it():
    stranger = jobs.handler(name="stranger")(lambda: 1)
    job, known = stranger.enqueue(), jobs.handler(name="known")(lambda: 1).enqueue()
    del registry.handlers["stranger"]

    assert run_jobs() == [known]
    registry.handlers["stranger"] = stranger
    assert run_jobs() == [job]


def test_a_replaced_worker_cannot_finish_the_job():
    answers = iter(["from the replacement", "too late"])
    job = jobs.handler(name="race")(lambda: next(answers)).enqueue()
    stalled = claim()
    expire(stalled)
    finish(claim())

    finish(stalled)

    assert (fresh(job).result, fresh(job).attempts) == ("from the replacement", 1)
    assert events(job) == ["lost"]


def test_a_job_that_finishes_under_the_rescuer_stays_finished(monkeypatch):
    job = jobs.handler(name="quick")(lambda: 1).enqueue()
    batch, verdict = claim(), recover._verdict
    monkeypatch.setattr(recover, "_verdict", lambda *args: (finish(batch), verdict(*args))[1])

    expire(batch)

    assert (state(job), events(job)) == ("succeeded", [])
    assert run_jobs() == []


def test_only_the_job_that_crashes_alone_is_charged(caplog):
    work = jobs.handler(name="work")(lambda: 1)
    culprit, bystander = work.enqueue(), work.enqueue()
    expire(claim())
    expire(claim())
    assert claim_all() == []

    expire(claim(stage=Stage.SUSPECT, size=1))
    for batch in claim_all(stage=Stage.SUSPECT, size=1, width=2):
        expire(batch) if ids(batch) == [culprit.pk] else finish(batch)
    expire(claim(stage=Stage.SUSPECT, size=1))

    assert (state(culprit), fresh(culprit).attempts) == ("failed", 3)
    assert (state(bystander), fresh(bystander).attempts) == ("succeeded", 1)
    assert (
        sum("keeps killing" in one.message and one.levelname == "ERROR" for one in caplog.records)
        == 1
    )


def test_a_running_job_is_cancelled_only_once_its_handler_has_stopped():
    job = failing(RuntimeError()).enqueue()
    batch = claim()

    assert jobs.cancel(job, by="ops") == 1
    assert state(job) == "pending"
    finish(batch)

    assert (state(job), fresh(job).error) == ("cancelled", "It was cancelled by ops.")


def test_a_job_that_completed_first_stays_succeeded():
    job = jobs.handler(name="quick")(lambda: 1).enqueue()
    batch = claim()
    jobs.cancel(job)

    finish(batch)
    cancellation.sweep()

    assert state(job) == "succeeded"
    assert jobs.cancel(job) == jobs.retry(job) == 0


def test_a_retry_brings_a_fresh_set_of_attempts():
    job = failing(RuntimeError(), max_attempts=2).enqueue()
    run_jobs()

    assert jobs.retry(Job.objects.filter(state="failed"), by="ops") == 1
    run_jobs()

    assert events(job) == ["error", "error", "retried", "error", "error"]


@pytest.mark.parametrize("subject", [{"queue": "default"}, {"handler": "paused"}])
def test_a_pause_holds_until_it_is_resumed(subject):
    job = jobs.handler(name="paused")(lambda: 1).enqueue()
    jobs.pause(**subject, reason="incident", by="ops")

    assert run_jobs() == []
    assert "paused by ops: incident" in jobs.explain(job)
    assert jobs.resume(**subject)
    assert run_jobs() == [job]


def test_a_retry_resumes_after_the_last_finished_step():
    calls = []

    def do(name):
        calls.append(name)
        if calls == ["charge", "ship"]:
            raise RuntimeError
        return {name: (1, 2)}

    @jobs.handler
    def order():
        return [jobs.current().step(name, do, name) for name in ("charge", "ship")]

    order.enqueue()

    assert run_jobs()[0].result == [{"charge": [1, 2]}, {"ship": [1, 2]}]
    assert calls == ["charge", "ship", "ship"]


def test_a_replaced_worker_cannot_save_a_step():
    @jobs.handler
    def order():
        return jobs.current().step("only", next, answers)

    answers = iter(["too late", "from the replacement"])
    order.enqueue()
    stalled = claim()
    expire(stalled)
    finish(stalled)

    assert run_jobs()[0].result == "from the replacement"


def test_log_records_carry_their_job_and_the_end_is_kept(caplog):
    caplog.set_level(logging.INFO)

    @jobs.handler
    def talk():
        jobs.current().progress(3, 4, "nearly")
        with jobs.log_context(order=7):
            for n in range(3000):
                logger.info("line %d %s", n, "x" * 100)
        logger.info("mine", extra={"job_id": "theirs"})

    with jobs.flow("talking") as flow:
        job = talk.enqueue()
    run_jobs()

    first = json.loads(JsonFormatter().format(caplog.records[0]))
    assert (first["job_id"], first["flow_id"], first["order"]) == (job.pk, flow.pk, 7)
    assert fresh(job).progress == {"done": 3, "total": 4, "note": "nearly"}
    assert job.log_lines()[-1].endswith("INFO mine")
    assert 90_000 < len("".join(job.log_lines())) <= 100_000


def test_doing_nothing_is_counted_apart():
    job = jobs.handler(name="idle")(lambda: jobs.NothingToDo("no orders")).enqueue()

    run_jobs()

    assert (state(job), fresh(job).did_nothing) == ("succeeded", True)
    assert jobs.explain(job) == "It had nothing to do: no orders"


@contextmanager
def swallow(job):
    try:
        yield
    except RuntimeError:
        job.log("swallowed")


def test_a_hook_runs_around_handlers_but_cannot_hide_a_failure(settings):
    settings.JOBS = {"AROUND": [f"{__name__}.swallow"]}
    job = failing(RuntimeError(), max_attempts=1).enqueue()

    run_jobs()

    assert state(job) == "failed"
    assert job.log_lines()[0].endswith("swallowed")


@pytest.mark.django_db(transaction=True)
def test_a_handler_that_leaves_a_transaction_open_fails_alone():
    @jobs.handler(max_attempts=1)
    def write(name):
        if name == "careless":
            transaction.set_autocommit(False)
        Mark.objects.create(name=name)

    write.enqueue_many([{"name": "careless"}, {"name": "careful"}])

    assert [job.state for job in run_jobs()] == ["failed", "succeeded"]
    assert Mark.objects.get().name == "careful"


def test_an_async_handler_reads_results_and_resumes_after_its_steps():
    calls = []

    async def charge():
        calls.append("charge")
        return "paid"

    @jobs.handler
    async def settle():
        job = jobs.current()
        steps = [job.step("note", calls.append, "note"), await job.astep("charge", charge)]
        if job.attempt == 1:
            raise RuntimeError("Not yet.")
        return [job.results, job.failures, steps]

    first = jobs.handler(name="first")(lambda: 7).enqueue()
    job = settle.using(after=first).enqueue()
    run_jobs()

    assert fresh(job).result == [[7], {}, [None, "paid"]]
    assert calls == ["note", "charge"]


def test_a_result_that_hides_in_an_enum_fails_its_job_alone():
    kind = enum.Enum("Kind", {"ODD": object()})
    job = jobs.handler(name="odd")(lambda: kind.ODD).enqueue()
    run_jobs()

    assert "not JSON" in fresh(job).error


def test_a_handlers_database_error_does_not_break_the_tests_transaction():
    taken = Mark.objects.create(name="taken")

    @jobs.handler(max_attempts=2)
    def clash():
        Mark.objects.create(pk=taken.pk, name="again")

    job = clash.enqueue()
    run_jobs()

    assert (state(job), events(job)) == ("failed", ["error", "error"])
    assert fresh(job).error.startswith("IntegrityError")


def test_inline_jobs_keep_their_writes_and_run_their_hooks():
    @jobs.handler(max_attempts=1)
    def work():
        with transaction.atomic(durable=True):
            transaction.on_commit(lambda: Mark.objects.create(name="hook"))
        Mark.objects.create(name="write")
        raise RuntimeError("Too late.")

    job = work.enqueue()
    run_jobs()

    assert {mark.name for mark in Mark.objects.all()} == {"hook", "write"}
    assert fresh(job).error == "RuntimeError: Too late."
    with pytest.raises(jobs.NotPossible, match="Did you mean 'default'"):
        run_jobs("defualt")
