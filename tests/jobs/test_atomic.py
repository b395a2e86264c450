from contextlib import suppress

import pytest
from django.db import DatabaseError, connection, transaction

import jobs
from jobs.models import Job
from jobs.run import atomic
from jobs.testing import run_jobs
from tests.jobs.shop.models import Counter, Mark
from tests.jobs.support import Elsewhere, claim, expire, finish, fresh, state

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def hooks():
    return []


@pytest.fixture
def write(hooks):
    atomic._alone_until.clear()

    @jobs.handler(atomic=True, max_attempts=1)
    def write(name: str):
        Mark.objects.create(name=name, parent_id=10**9 if name == "dangling" else None)
        transaction.on_commit(lambda: hooks.append(name) if name != "bad hook" else 1 / 0)
        match name:
            case "raise":
                raise RuntimeError
            case "swallow":
                with suppress(DatabaseError), connection.cursor() as cursor:
                    cursor.execute("SELECT 1 / 0")
            case "rollback":
                transaction.set_rollback(True)
            case "odd result":
                return object()
            case "locked":
                Counter.objects.filter(name="hot").update(value=1)
            case "nested":
                for _ in range(10):
                    with transaction.atomic():
                        Mark.objects.update(at=1)
        with connection.cursor() as cursor:
            cursor.execute("SELECT txid_current()")
            return cursor.fetchone()[0]

    return write


def written():
    return sorted(Mark.objects.values_list("name", flat=True))


def test_quick_jobs_share_a_commit(write):
    write.enqueue_many({"name": name} for name in "abc")

    assert len({job.result for job in run_jobs()}) == 1
    assert written() == list("abc")


@pytest.mark.parametrize("fault", ["raise", "swallow", "rollback", "dangling", "odd result"])
def test_one_failure_never_undoes_or_fails_another_job(write, hooks, fault):
    ids = write.enqueue_many({"name": name} for name in ["a", "b", fault, "c"])

    run_jobs()

    assert list(map(state, ids)) == ["succeeded", "succeeded", "failed", "succeeded"]
    assert [fresh(job_id).attempts for job_id in ids] == [1, 1, 1, 1]
    assert written() == hooks == list("abc")


def test_a_failing_hook_skips_no_other(write, hooks):
    write.enqueue_many({"name": name} for name in ["bad hook", "a"])

    assert {job.state for job in run_jobs()} == {"succeeded"}
    assert hooks == ["a"]


def test_a_worker_that_lost_its_lease_commits_nothing(write, hooks):
    write.enqueue_many({"name": name} for name in "ab")
    stalled = claim()
    expire(stalled)
    finish(claim())

    finish(stalled)

    assert written() == hooks == ["a", "b"]


def test_a_lock_in_the_way_ends_sharing_and_costs_no_attempt(write, monkeypatch):
    Counter.objects.create(name="hot")
    other = Elsewhere()
    other.do(Counter.objects.update, value=5)
    replay = atomic.Commit._replay
    monkeypatch.setattr(atomic.Commit, "_replay", lambda *args: (other.commit(), replay(*args)))
    write.enqueue_many({"name": name} for name in ["a", "locked", "b"])

    ran = run_jobs()

    assert [(job.state, job.attempts) for job in ran] == [("succeeded", 1)] * 3
    assert len({job.result for job in ran}) == 3
    assert written() == ["a", "b", "locked"]


def test_savepoints_do_not_pile_up_in_one_transaction(write):
    write.enqueue_many([{"name": "nested"}] * 20)

    assert len({job.result for job in run_jobs()}) == 4


def test_what_an_atomic_job_enqueues_commits_with_it(write):
    @jobs.handler(atomic=True, max_attempts=2)
    def parent():
        write.enqueue("child")
        if jobs.current().attempt == 1:
            raise RuntimeError

    parent.enqueue()
    run_jobs()

    assert (Job.objects.count(), written()) == (2, ["child"])
