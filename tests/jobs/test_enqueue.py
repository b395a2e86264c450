import math
import typing
import uuid
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID, uuid4

import pytest
from asgiref.sync import async_to_sync
from django.core.exceptions import ImproperlyConfigured
from django.db import transaction
from django.test import TestCase
from django.utils import timezone
from django.utils.safestring import mark_safe
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import jobs
from jobs.models import Job, Outbox
from jobs.testing import assert_enqueued, enqueued, run_jobs
from tests.jobs.shop.handlers import nap
from tests.jobs.shop.models import Mark
from tests.jobs.support import claim, events, finish, fresh, state

pytestmark = pytest.mark.django_db


@pytest.fixture
def echo():
    @jobs.handler
    def echo(value=None):
        return value

    return echo


def test_a_committed_job_runs_and_keeps_its_result(echo):
    job = echo.enqueue({"a": [1, 2.5, None]})

    run_jobs()

    job.refresh_from_db()
    assert (job.state, job.result, job.attempts) == ("succeeded", {"a": [1, 2.5, None]}, 1)
    assert job.handler == "tests.jobs.test_enqueue.echo"
    assert not job.history()


def test_a_rollback_leaves_nothing(echo):
    with transaction.atomic():
        echo.enqueue()
        echo.using(key="k").enqueue_many([{}, {}])
        transaction.set_rollback(True)

    assert not Job.objects.exists()
    assert not Outbox.objects.exists()
    assert not echo.using(key="k").enqueue().is_duplicate


def test_the_returned_job_is_the_stored_one(echo):
    job = echo.using(priority=3, key="k", run_after=60, group="g").enqueue(value="é")

    stored = fresh(job)
    assert all(getattr(job, f.attname) == getattr(stored, f.attname) for f in Job._meta.fields)


def test_bulk_ids_follow_the_input(echo, monkeypatch):
    monkeypatch.setattr("jobs.store.insert.CHUNK_JOBS", 7)

    ids = echo.enqueue_many({"value": n} for n in range(30))

    assert [fresh(job_id).arguments["value"] for job_id in ids] == list(range(30))
    assert echo.enqueue_many([]) == []


def test_higher_priority_runs_first_and_equals_run_in_order(echo):
    for value, priority in [("c", 0), ("e", -5), ("a", 10), ("d", 0), ("b", 1)]:
        echo.using(priority=priority).enqueue(value)

    assert [job.result for job in run_jobs()] == list("abcde")


def test_a_delayed_job_waits_for_its_time(echo):
    job = echo.using(run_after=timezone.now() + timedelta(hours=1)).enqueue()

    assert run_jobs(skip_delays=False) == []
    assert run_jobs() == [job]


def test_stale_work_expires_instead_of_running():
    ran = []
    stale = jobs.handler(name="stale")(lambda: ran.append(1))
    job = stale.using(run_after=120, expires_at=timezone.now() + timedelta(seconds=60)).enqueue()

    run_jobs()

    assert (ran, state(job), events(job)) == ([], "cancelled", ["expired"])


def test_expires_after_also_ends_retries():
    @jobs.handler(expires_after=90, backoff=lambda attempt: 60)
    def flaky():
        raise RuntimeError

    job = flaky.enqueue()
    run_jobs()

    assert events(job) == ["error", "error", "expired"]


def test_annotated_arguments_arrive_as_their_types():
    seen = []

    @jobs.handler
    def typed(a: UUID, b: datetime, c: date, d: Decimal, e: "list[UUID] | None" = None):
        seen.extend([a, b, c, d, e])

    values = [uuid4(), datetime.now(UTC), date(2027, 1, 2), Decimal("1.10"), [uuid4()]]
    typed.enqueue(*values)
    run_jobs()

    assert seen == values
    assert list(map(type, seen)) == list(map(type, values))


def test_every_kind_of_parameter_works():
    @jobs.handler
    def anything(a, /, b=2, *rest: int, c, **more):
        return [a, b, rest, c, more]

    anything.enqueue(1, 5, 6, 7, c=8, self=9)
    anything.enqueue(mark_safe("x"), c=3)

    assert [job.result for job in run_jobs()] == [
        [1, 5, [6, 7], 8, {"self": 9}],
        ["x", 2, [], 3, {}],
    ]


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({}, "'order_id' is missing"),
        ({"order_id": 1, "colour": 2}, "no argument 'colour'"),
        ({"order_id": "seven"}, "Expected `int`, got `str` in the argument `order_id`"),
        ({"order_id": Mark(pk=1)}, "'order_id' holds a value of type Mark.*Pass its id"),
        ({"order_id": 1, "extra": [math.nan]}, "'extra' holds nan"),
        ({"order_id": 1, "extra": {"a": "x\0"}}, "'extra' holds a NUL"),
        ({"order_id": 1, "extra": {"\0": 1}}, "'extra' holds a NUL"),
        ({"order_id": 1, "extra": "\ud800"}, "'extra' holds a NUL character or a lone surrogate"),
        ({"order_id": 1, "extra": {1: 2}}, "'extra' has the key 1"),
        ({"order_id": 1, "extra": {1}}, "'extra' holds a value of type set"),
        ({"order_id": 1, "extra": b"x"}, "'extra' holds a value of type bytes"),
        ({"order_id": 1, "extra": uuid4()}, "'extra' holds a value of type UUID.*Annotate"),
        ({"order_id": 1, "extra": nested(5000)}, "'extra' is nested more than 100"),
        ({"order_id": 1, "extra": "x" * 2**20}, "'extra' takes .* past the limit of 1,048,576"),
        ({"order_id": 1, "extra": 10**5000}, "digits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments_are_refused_and_the_transaction_lives(arguments, complaint):
    @jobs.handler
    def bill(order_id: int, extra=None): ...

    with pytest.raises(jobs.InvalidArguments, match=complaint):
        bill.enqueue(**arguments)
    with pytest.raises(jobs.InvalidArguments, match=complaint) as refusal:
        bill.enqueue_many([{"order_id": 1}, arguments])

    assert refusal.value.index == 1
    assert not Job.objects.exists()


@pytest.mark.parametrize(
    "options",
    [
        {"priority": 2**40},
        {"key": ""},
        {"key": "a\0"},
        {"run_after": datetime(2030, 1, 1)},  # noqa: DTZ001
        {"run_after": math.nan},
        {"on_failure": "shrug"},
        {"after": ["7"]},
    ],
)
def test_bad_options_are_refused(echo, options):
    with pytest.raises(ValueError, match="must be"):
        echo.using(**options)


def test_an_undeclared_queue_is_refused(echo):
    with pytest.raises(ImproperlyConfigured, match="'nowhere' is not declared"):
        echo.using(queue="nowhere").enqueue()


text = st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]))
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e15, 1e15) | text,
    lambda inner: st.lists(inner) | st.dictionaries(text, inner),
)


@settings(suppress_health_check=list(HealthCheck))
@given(json_values)
def test_any_json_survives_the_round_trip(echo, value):
    echo.enqueue(value)

    assert [job.result for job in run_jobs()] == [value]


@pytest.mark.parametrize("piece", [lambda: uuid4().hex, lambda: "compresses well"])
def test_large_arguments_arrive_whole_but_not_with_the_batch(echo, piece):
    value = "".join(piece() for _ in range(10_000))
    job = echo.enqueue(value)

    batch = claim()
    assert batch.pending[0].stored_arguments is None
    finish(batch)

    assert fresh(job).result == value


def test_a_renamed_handler_runs_its_old_jobs_and_honours_their_keys():
    old = jobs.handler(name="old", once_per=["n"])(lambda n: "old code")
    job = old.enqueue(1)
    del jobs.declare.registry.handlers["old"]
    new = jobs.handler(name="new", once_per=["n"], former_names=["old"])(lambda n: "new code")

    assert new.enqueue(1).pk == job.pk
    assert [ran.result for ran in run_jobs()] == ["new code"]


def test_async_code_can_enqueue_and_handle():
    @jobs.handler
    async def greet(name: str):
        await Mark.objects.acreate(name=name)
        return jobs.current().attempt

    async_to_sync(greet.aenqueue)("Ada")

    assert [job.result for job in run_jobs()] == [1]
    assert Mark.objects.get().name == "Ada"


class InsideATestCase(TestCase):
    def test_the_helpers_see_and_run_jobs(self):
        nap.using(run_after=3600).enqueue(name="later")

        assert_enqueued(nap, name="later")
        with pytest.raises(AssertionError, match="found 0"):
            assert_enqueued(nap, name="never")
        run_jobs("shop")

        assert enqueued() == []
        assert Mark.objects.get().name == "later"


@pytest.mark.parametrize(
    ("declare", "complaint"),
    [
        (lambda: jobs.handler("mail"), "such as name='mail'"),
        (lambda: jobs.handler(max_attempt=3)(print), "Did you mean 'max_attempts'"),
        (lambda: jobs.handler(backoff=30)(print), "backoff must be a function"),
        (lambda: jobs.schedule(print, every=60), "needs a function that has @jobs.handler"),
    ],
)
def test_a_mistaken_declaration_says_what_to_write(declare, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        declare()


OrderId = typing.NewType("OrderId", uuid.UUID)


@pytest.mark.django_db
def test_a_new_type_arrives_as_the_type_behind_it():
    @jobs.handler
    def ship(order: OrderId):
        return type(order).__name__

    ship.enqueue(uuid.uuid4())

    assert [job.result for job in run_jobs()] == ["UUID"]
