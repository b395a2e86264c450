"""The hints that an enqueue sends through Redis."""

import itertools
import multiprocessing
import sys
import threading
import time
from contextlib import suppress
from unittest import mock

import pytest
import redis
from django.conf import settings
from django.db import transaction

from config.servers import Redis
from jobs import bell
from jobs.bell import ringer
from jobs.bell.wire import KNOCK, RING, Wire
from jobs.declare import registry
from jobs.errors import Interrupted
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


def test_a_knock_never_connects(redis_client):
    client = bell.connect("default")
    wire = Wire(client)
    wire.ring("shop")
    client.connection_pool.disconnect()

    assert not wire.knock("shop")


def test_the_pool_of_a_hosts_cache_is_left_as_it_is(redis_client, monkeypatch):
    monkeypatch.setattr("django_rq.connection_utils.get_connection", lambda name: redis_client)
    monkeypatch.setitem(settings.RQ_QUEUES["default"], "USE_REDIS_CACHE", "default")
    options = dict(redis_client.connection_pool.connection_kwargs)

    assert bell.answers()

    assert redis_client.connection_pool.connection_kwargs == options


def interrupt_at(step, function):
    """Raise at a step where a timeout or Ctrl-C could land. False if there are fewer steps."""
    steps = itertools.count()

    def interrupt(frame, event, _):
        if event in ("call", "c_return") and next(steps) == step:
            raise Interrupted

    with suppress(Interrupted):
        sys.setprofile(interrupt)
        function("shop")
        sys.setprofile(None)
        return False
    return True


@pytest.mark.parametrize("method", ["knock", "ring"])
def test_a_caller_that_is_interrupted_anywhere_silences_nobody(redis_client, monkeypatch, method):
    monkeypatch.setattr(ringer, "COALESCE", 0)
    one = ringer.Ringer()

    for step in itertools.count():
        other = threading.Thread(target=one.ring, args=["shop-other"], daemon=True)
        other.start()
        assert redis_client.brpop(bell.token_list("shop-other"), 3), f"Silent before step {step}."
        one.ring("shop")
        one.flush()
        if not interrupt_at(step, getattr(one, method)):
            break


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_rings_on_a_connection_of_its_own(redis_client):
    def knock_and_ring():
        ringer._ringer.knock("shop")
        bell.ring("shop")
        ringer._ringer.flush()

    knock_and_ring()
    redis_client.brpop(bell.token_list("shop"), 5)
    time.sleep(3 * ringer.COALESCE)
    redis_client.flushdb()

    child = multiprocessing.get_context("fork").Process(target=knock_and_ring)
    child.start()

    assert redis_client.brpop(bell.token_list("shop"), 5)[1] == RING
    child.join()


def test_a_thread_that_could_not_start_is_tried_again(redis_client):
    one = ringer.Ringer()
    with mock.patch("threading.Thread.start", side_effect=RuntimeError("can't start new thread")):
        one.ring("shop")

    one.ring("shop")

    assert redis_client.brpop(bell.token_list("shop"), 3)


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
