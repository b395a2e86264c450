from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID, uuid4

import pytest
from django.db.models import F

import jobs
from jobs.models import Job, Key
from jobs.store import prune
from jobs.testing import run_jobs
from tests.jobs.support import (
    Elsewhere,
    age,
    claim,
    claim_all,
    finish,
    fresh,
    someone_waits_for_a_lock,
    state,
)
from tests.support import wait_until

pytestmark = pytest.mark.django_db


@pytest.fixture
def bill():
    return jobs.handler(name="bill", once_per=["order"])(lambda order, note="": note)


def test_a_key_is_used_once_and_the_caller_can_tell(bill):
    first = bill.enqueue(1, note="first")
    before = bill.enqueue(order=1, note="second")
    run_jobs()
    after = bill.enqueue(1)

    assert (first.is_duplicate, before.is_duplicate, after.is_duplicate) == (False, True, True)
    assert first == before == after == Job.objects.get()
    assert after.result == "first"


def test_keys_belong_to_their_handler(bill):
    other = jobs.handler(name="other", once_per=["order"])(lambda order: None)

    assert bill.enqueue(1) != other.enqueue(1)


def test_a_bulk_call_reuses_earlier_jobs_and_its_own(bill):
    earlier = bill.enqueue(2)

    ids = bill.enqueue_many({"order": n, "note": str(i)} for i, n in enumerate([9, 2, 9, 1]))

    assert (ids[1], ids[2]) == (earlier.pk, ids[0])
    assert ids[0] < ids[3]
    assert fresh(ids[0]).arguments["note"] == "0"


def test_equal_values_make_equal_keys():
    @jobs.handler(once_per=["who", "when", "price", "extra"])
    def charge(who: UUID, when: datetime, price: Decimal, extra=None): ...

    who, when = uuid4(), datetime.now(UTC)
    first = charge.enqueue(who, when, Decimal("10.0"), {"a": 1, "b": 2})
    elsewhere = when.astimezone(timezone(timedelta(hours=2)))

    assert charge.enqueue(str(who).upper(), elsewhere, Decimal(10), {"b": 2, "a": 1}) == first
    assert charge.enqueue(who, when, Decimal(100), {"b": 2, "a": 1}) != first
    assert charge.enqueue(who, when, Decimal(1)) == charge.enqueue(who, when, Decimal(1), None)


def test_long_keys_stay_distinct(bill):
    long = uuid4().hex * 300

    assert bill.enqueue(long + "a") != bill.enqueue(long + "b")
    assert bill.enqueue(long + "a").is_duplicate


@pytest.mark.parametrize("end", [jobs.cancel, Job.delete])
def test_cancelling_or_deleting_frees_the_key(bill, end):
    end(bill.enqueue(1))

    again = bill.enqueue(1)

    assert run_jobs() == [again]


def test_a_job_that_vanished_frees_its_key(bill):
    Job.objects.filter(pk=bill.enqueue(1).pk)._raw_delete("default")

    again = bill.enqueue(1)

    assert not again.is_duplicate
    assert run_jobs() == [again]


def test_a_key_outlives_its_job_and_then_lapses(bill):
    first = bill.enqueue(1)
    run_jobs()
    age(days=8)
    prune.old_jobs()

    remembered = bill.enqueue(1)
    assert not Job.objects.exists()
    assert (remembered.pk, remembered.is_duplicate, remembered.state) == (
        first.pk,
        True,
        "succeeded",
    )

    Key.objects.update(expires_at=F("expires_at") - timedelta(days=23))
    assert not bill.enqueue(1).is_duplicate


def test_a_key_lapses_even_if_nothing_was_pruned(bill):
    bill.enqueue(1)
    run_jobs()

    age(days=31)

    assert not bill.enqueue(1).is_duplicate


def test_a_cancelled_job_is_not_retried_once_its_key_is_taken(bill):
    cancelled, alone = bill.enqueue(1), bill.enqueue(2)
    jobs.cancel([cancelled, alone])
    bill.enqueue(1)

    assert jobs.retry([cancelled, alone]) == 1
    assert (state(cancelled), state(alone)) == ("cancelled", "pending")
    assert bill.enqueue(2) == alone


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("first_commits", [False, True])
def test_two_transactions_with_one_key_make_one_job(bill, first_commits):
    first, second = Elsewhere(), Elsewhere()
    first.do(bill.enqueue, 1)
    racing = second.start(bill.enqueue, 1)
    wait_until(someone_waits_for_a_lock)

    first.commit() if first_commits else first.roll_back()
    second.commit()

    assert racing.result().is_duplicate == first_commits
    assert run_jobs() == [racing.result()]


def test_unique_while_unfinished_holds_through_retries_and_blocks_no_other():
    @jobs.handler(once_per=["n"], keep_key=0)
    def sync(n):
        if jobs.current().attempt == 1:
            raise RuntimeError

    first, unrelated = sync.enqueue(1), sync.enqueue(2)
    run_jobs(skip_delays=False)

    assert sync.enqueue(1) == first
    assert set(run_jobs()) == {first, unrelated}
    assert sync.enqueue(1) != first


def test_a_throttle_keeps_the_first_call_for_its_time():
    ping = jobs.handler(name="ping", throttle=60)(lambda n: n)
    ping.enqueue(1)
    run_jobs()

    assert ping.enqueue(2).result == 1
    Key.objects.update(expires_at=F("expires_at") - timedelta(seconds=61))
    assert not ping.enqueue(3).is_duplicate


@pytest.fixture
def save():
    return jobs.handler(name="save", once_per=["doc"], debounce=5)(lambda doc, text: text)


def test_a_debounce_restarts_its_delay_and_the_last_arguments_win(save):
    first = save.enqueue(1, "a")
    save.enqueue_many([{"doc": 1, "text": "b"}, {"doc": 1, "text": "c"}])

    assert fresh(first).due_at > first.due_at
    assert run_jobs(skip_delays=False) == []
    assert [job.result for job in run_jobs()] == ["c"]
    assert not save.enqueue(1, "d").is_duplicate


def test_calls_during_a_debounced_run_give_one_follow_up(save):
    jobs.run_now(save.enqueue(1, "a"))
    running = claim()

    follow_up = save.enqueue(1, "b")
    assert save.enqueue(1, "c") == follow_up
    assert claim_all() == []
    finish(running)
    run_jobs()

    assert [job.result for job in Job.objects.order_by("pk")] == ["a", "c"]


@pytest.mark.django_db
def test_a_debounced_call_cannot_wait_for_other_jobs():
    reindex = jobs.handler(name="reindex", debounce=5)(lambda: None)
    build = jobs.handler(name="build")(lambda: None).enqueue()
    reindex.enqueue()

    with pytest.raises(jobs.InvalidArguments, match="debounce merges calls"):
        reindex.using(after=build).enqueue()
