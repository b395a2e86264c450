"""Hosts as they really are."""

import time

import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from django.db.utils import ConnectionHandler
from django.http import HttpResponse
from django.test import AsyncClient, Client
from django.urls import path

import jobs
from jobs.models import Job, Lease
from jobs.operate import health
from jobs.testing import run_jobs
from jobs.worker import heritage
from tests.jobs.shop import handlers as shop
from tests.jobs.shop.models import Mark
from tests.jobs.support import finished, state
from tests.support import wait_until


def order(request):
    shop.nap.enqueue()
    if request.GET.get("fail"):
        raise RuntimeError
    return HttpResponse()


async def async_order(request):
    return HttpResponse((await shop.nap.aenqueue()).pk)


urlpatterns = [path("order", order), path("async", async_order)]


@pytest.mark.urls(__name__)
def test_under_atomic_requests_a_failed_request_leaves_no_job(transactional_db, monkeypatch):
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", True)
    client = Client(raise_request_exception=False)

    assert [client.get(url).status_code for url in ("/order?fail=1", "/order")] == [500, 200]
    assert Job.objects.count() == 1


@pytest.mark.urls(__name__)
def test_an_async_view_can_enqueue(db):
    response = async_to_sync(AsyncClient().get)("/async")

    assert [job.pk for job in run_jobs()] == [int(response.content)]


class ToTheReplica:
    def db_for_read(self, model, **hints):
        return "a replica, which must not be asked"


def test_a_replica_router_never_sends_the_engine_to_the_replica(db, settings):
    settings.DATABASE_ROUTERS = [ToTheReplica()]
    with jobs.flow("f", key="k"):
        child = shop.nap.using(key="k").enqueue()
        parent = shop.total.using(after=[child]).enqueue()

    assert shop.nap.using(key="k").enqueue().is_duplicate
    assert (jobs.cancel(child), jobs.retry(child)) == (1, 1)
    assert health.problems()[0].kind == "no-worker"
    run_jobs()

    parent.refresh_from_db()
    assert parent.result == 1


def test_a_pool_server_side_binding_repeatable_read_and_a_far_time_zone(start_worker):
    ids = shop.write.enqueue_many([{"name": "atomic"}] * 200)
    ids += shop.span.enqueue_many([{"tenant": "a", "seconds": 0.01, "fail_first": True}] * 30)
    last = shop.total.using(after=ids).enqueue()

    assert start_worker("--burst", processes=2, SHOP_UNUSUAL="1").wait(90) == 0
    start_worker("--burst", SHOP_UNUSUAL="1").wait(90)

    assert (state(last), Mark.objects.count()) == ("succeeded", 230)


def test_a_pool_that_opened_during_start_up_follows_a_worker_to_its_database(db, monkeypatch):
    real = connection.settings_dict | {"NAME": "postgres", "CONN_MAX_AGE": 0}
    real["OPTIONS"] = real["OPTIONS"] | {"pool": {"min_size": 1}}
    databases = ConnectionHandler({"default": {}, "pooled": real})
    monkeypatch.setattr(heritage, "connections", databases)
    name = connection.settings_dict["NAME"]
    monkeypatch.setenv("WAYBILL_DATABASE_NAMES", f'{{"pooled": "{name}"}}')
    pooled = databases["pooled"]
    pooled.ensure_connection()

    heritage.adopt_databases()

    pooled.ensure_connection()
    opened = pooled.connection.info.dbname
    pooled.close()
    pooled.close_pool()
    assert opened == name


def test_a_host_may_reset_its_session_between_enqueues(transactional_db):
    shop.nap.enqueue()

    with connection.cursor() as cursor:
        cursor.execute("DISCARD ALL")
    connection.init_connection_state()

    assert state(shop.nap.enqueue()) == "pending"


def test_under_repeatable_read_a_slow_atomic_job_commits_and_releases_its_parent(start_worker):
    jobs.set_limits("shop", rate="100/s")
    child = shop.chatty_write.enqueue(3)
    start_worker(SHOP_UNUSUAL="1")
    wait_until(Lease.objects.exists, 60)
    time.sleep(0.5)  # So that the job's snapshot is older than its parent.
    parent = shop.total.using(after=child).enqueue()

    assert finished(parent).result == 1
    assert Mark.objects.filter(name="written").count() == 1
