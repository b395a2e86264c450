"""The hints that an enqueue sends through Redis."""

import time

import pytest
import redis
from django.db import transaction

from config.servers import Redis
from jobs import bell
from jobs.bell import ringer
from jobs.bell.wire import KNOCK, RING, Wire
from jobs.declare import registry
from jobs.models import Queue
from jobs.store import claim, declarations
from jobs.worker.source import EXPECTING, Source
from tests.jobs.shop import handlers as shop


@pytest.fixture
def heard(transactional_db, redis_client, monkeypatch):
    """Takes the shop's next token. Its bell has rung once, and been silent since."""
    monkeypatch.setattr(ringer, "_ringer", ringer.Ringer())

    def take(timeout=5):
        popped = redis_client.brpop(bell.token_list("shop"), timeout)
        return popped and popped[1]

    bell.ring("shop")
    take()
    ringer._ringer.flush()
    time.sleep(3 * ringer.COALESCE)
    return take


def test_a_knock_comes_before_the_write_and_a_ring_after_it(heard):
    before = []

    def listen(execute, sql, *rest):
        if "INSERT INTO jobs_job" in sql:
            before.append(heard())
        return execute(sql, *rest)

    with transaction.get_connection().execute_wrapper(listen):
        shop.nap.enqueue()

    assert (before, heard()) == ([KNOCK], RING)


def test_nothing_is_sent_for_a_transaction_that_rolls_back(heard):
    with transaction.atomic():
        shop.nap.enqueue()
        transaction.set_rollback(True)

    assert heard(0.1) is None


def test_a_knock_on_a_closed_connection_costs_no_ring(redis_client):
    client = bell.connect("default")
    wire, client_id = Wire(client), client.client_id()
    wire.ring("shop")
    redis_client.client_kill_filter(_id=client_id)
    redis_client.flushdb()

    wire.knock("shop")
    wire.ring("shop")

    assert redis_client.lrange(bell.token_list("shop"), 0, -1) == [RING]


def test_a_redis_that_has_stopped_answering_gets_one_knock_and_no_more():
    with Redis() as server, redis.Redis.from_url(server.url) as client:
        wire = Wire(redis.Redis.from_url(server.url))
        wire.ring("shop")
        client.client_pause(60_000, all=False)

        assert [wire.knock("shop") for _ in range(3)] == [True, False, False]
        client.client_unpause()


@pytest.fixture
def source(db):
    declarations.add_missing()
    version = Queue.objects.get(name="shop").version
    source = Source(claim.Claimant("staged", "shop", list(registry.handlers), version=version))
    source.expect(time.monotonic())
    source.wake()
    return source


def test_a_worker_that_answers_a_knock_too_soon_asks_again(source):
    assert source.take(1, 1) == {}
    job = shop.nap.enqueue()

    assert not source.is_idle
    assert [one.id for jobs in source.take(1, 1).values() for one in jobs] == [job.pk]


def test_a_knock_that_no_job_follows_is_given_up(source):
    for _ in EXPECTING:
        source.take(1, 1)

    assert source.is_idle
