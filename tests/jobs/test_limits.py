"""The limits, staged claim by claim. test_limits_across_workers.py runs them on real processes."""

from collections import Counter

import pytest
from django.db.models import Sum
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

import jobs
from jobs import db
from jobs.declare import registry
from jobs.declare.queues import Policy
from jobs.models import Queue, Start
from jobs.store import claim as claims
from jobs.store import declarations, limits, prune
from jobs.testing import run_jobs
from jobs.values import Rate
from tests.jobs.support import claim, claim_all, expire, finish, ids

pytestmark = pytest.mark.django_db


def on_queue(function=lambda tenant: tenant, **policy):
    jobs.queue("q", **policy)
    return jobs.handler(name="work", queue="q", group_by=["tenant"])(function)


def fill(work, tenants):
    return work.enqueue_many({"tenant": tenant} for tenant in tenants)


def groups(batches):
    return sorted(job.group[-2] for batch in batches for job in batch.pending)


def test_concurrency_counts_leases_until_they_end():
    fill(on_queue(concurrency=2), "abcdef")

    first, second = claim_all("q", width=5, size=1)
    assert claim_all("q") == []
    finish(first)
    expire(second)

    assert len(claim_all("q", width=5, size=1)) == 2


def test_a_rate_counts_claimed_and_started_jobs_but_not_those_handed_back():
    fill(on_queue(rate="3/h"), "abcdef")
    unstarted = claim("q", size=2)
    started = claim("q")
    assert len(ids(started)) == 1

    finish(started)
    assert claim_all("q") == []
    unstarted.is_closed = True
    finish(unstarted)

    assert len(ids(claim("q"))) == 2


def test_groups_take_turns():
    fill(on_queue(), "a" * 50 + "bc")

    assert [groups(claim_all("q", size=1)) for _ in range(5)] == [[name] for name in "abcaa"]


def test_group_limits_bind_each_group_apart():
    fill(on_queue(group_concurrency=2, group_rate="3/h"), "a" * 9 + "b")

    batches = claim_all("q", width=9, size=1)
    assert (groups(batches), claim_all("q")) == (["a", "a", "b"], [])
    for batch in batches:
        finish(batch)

    assert groups(claim_all("q", width=9, size=1)) == ["a"]


def test_jobs_without_a_group_share_the_queue_free_of_group_limits():
    fill(on_queue(group_concurrency=1), "aa")
    jobs.handler(name="loose", queue="q")(lambda: 1).enqueue_many([{}] * 3)

    assert len(claim_all("q", width=10, size=1)) == 4


def test_an_ordered_group_waits_for_a_retry_and_others_do_not():
    def work(tenant):
        if jobs.current().id == first and jobs.current().attempt == 1:
            raise RuntimeError

    handler = on_queue(work, ordered=True)
    first, second, other = fill(handler, "aab")
    urgent = handler.using(priority=9).enqueue("a").pk

    assert sorted(job.pk for job in run_jobs(skip_delays=False)) == [first, other]
    assert [job.pk for job in run_jobs()] == [first, second, urgent]


@pytest.mark.parametrize(("hold", "ran"), [("queue", "a"), ("group", "abb")])
def test_a_handler_can_hold_back_its_queue_or_group(hold, ran):
    seen = []

    def work(tenant):
        seen.append(tenant)
        if len(seen) == 1:
            raise jobs.RetryLater(60, "429", hold=hold)

    fill(on_queue(work), "aabb")

    run_jobs(skip_delays=False)
    assert "".join(seen) == ran
    run_jobs()
    assert len(seen) == 5


def test_only_migrate_changes_declared_limits_and_overrides_survive_it():
    jobs.queue("q", concurrency=5, rate="1/s")
    declarations.publish()
    jobs.set_limits("q", concurrency=1)

    registry.queues["q"] = Policy(concurrency=9, rate="2/s")
    declarations.publish()
    registry.queues["q"] = Policy(concurrency=5, rate="1/s")
    declarations.add_missing()
    assert declarations.unpublished() == ["q"]
    assert Queue.objects.get(name="q").policy == Policy(concurrency=1, rate="2/s")

    jobs.clear_limits("q")
    assert Queue.objects.get(name="q").policy == Policy(concurrency=9, rate="2/s")


def test_a_claim_made_on_an_old_policy_takes_nothing():
    jobs.handler(name="work")(lambda: 1).enqueue_many([{}] * 3)
    stale = claim(size=1).claimant

    jobs.set_limits("default", concurrency=1)

    assert claims.take_next(stale, 1, 1) == {}


@given(
    st.dictionaries(st.sampled_from("abcde"), st.tuples(st.integers(1, 20), st.integers(0, 2))),
    st.integers(1, 6),
)
def test_dealing_loses_no_job_and_breaks_no_group_limit(groups, width):
    chosen = [
        (name, [ord(name) * 100 + n for n in range(count)]) for name, (count, _) in groups.items()
    ]
    busy = Counter({name: used for name, (_, used) in groups.items()})

    hands = [[job_id for job_id, _ in hand] for hand in limits.deal(chosen, width, 3, busy)]

    assert len(hands) <= width
    assert sorted(n for hand in hands for n in hand) == sorted(n for _, ids in chosen for n in ids)
    for name, job_ids in chosen:
        assert busy[name] + sum(not set(hand).isdisjoint(job_ids) for hand in hands) <= 3


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        ("8/s", (8, 1)),
        ("100 / Minute", (100, 60)),
        ("5/10s", (5, 10)),
        ("1/50ms", (1, 0.05)),
        ("2 per 3 days", (2, 259_200)),
    ],
)
def test_rates_as_people_write_them(text, rate):
    assert Rate.parse(text) == Rate(*rate)


@given(st.text() | st.from_regex(r"\A-?[0-9]{0,12}/[0-9.]{0,8}[a-z]{0,3}\Z"))
def test_a_rate_is_understood_or_refused(text):
    try:
        rate = Rate.parse(text)
    except ValueError as error:
        assert "is not a rate" in str(error)  # noqa: PT017
    else:
        assert min(rate.count, rate.period) > 0


def test_starts_in_a_long_window_are_merged_and_still_count():
    fill(on_queue(rate="20/h"), "a" * 21)
    for _ in range(20):
        finish(claim("q", size=1))

    prune.leftovers()

    assert Start.objects.count() < 20
    assert Start.objects.aggregate(n=Sum("count")) == {"n": 20}
    assert claim_all("q") == []


def test_stale_statistics_do_not_make_each_group_read_every_start():
    fill(on_queue(group_rate="5/h"), range(400))
    Start.objects.bulk_create(
        Start(scope="q", group=str(n), count=1, expires_at=timezone.now()) for n in range(2000)
    )
    db.query(f"ANALYZE jobs_start; {db.PLANS}")
    finish(claim("q", size=200))
    reads = "SELECT pg_stat_get_xact_tuples_returned('jobs_start_expiry'::regclass)"
    before = db.query(reads)

    claim("q", size=200)

    assert db.query(reads) == before
