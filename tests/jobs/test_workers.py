"""Real worker processes, on real PostgreSQL and Redis."""

import os
import signal
import subprocess
import time

import django_rq
import psutil
import pytest
import rq
from django.db import connection

import jobs
from jobs import bell
from jobs.models import Attempt, Job, Lease, Rollup, Worker
from tests.jobs.shop import handlers as shop
from tests.jobs.shop.models import Counter, Mark
from tests.jobs.support import all_finished, events, finished, fresh, state
from tests.support import MANAGE, wait_until


def started(name, times=1):
    """The process in which the named job began."""
    wait_until(lambda: Mark.objects.filter(name=name).count() >= times)
    return Mark.objects.filter(name=name).latest("pk").pid


def runs(name):
    return Mark.objects.filter(name=name).count()


def test_a_burst_drains_every_queue_and_exits(start_worker):
    ids = shop.nap.enqueue_many([{}] * 5000)
    total = shop.total.using(after=ids).enqueue()
    later = shop.nap.using(run_after=3600).enqueue()

    assert start_worker("--burst", processes=2).wait(60) == 0

    assert (fresh(total).result, state(later)) == (5000, "pending")
    assert Rollup.objects.get(minute=Rollup.ALL_TIME, handler="nap").succeeded == 5000
    assert not any(model.objects.exists() for model in (Lease, Worker, Attempt))


def test_an_rq_job_wakes_the_worker_and_a_flush_does_no_harm(start_worker, redis_client):
    start_worker()
    queue = bell.own_rq_queue("shop", redis_client)

    for _ in range(2):
        wait_until(lambda: rq.Worker.count(queue=queue))
        assert finished(shop.nap.enqueue()).state == "succeeded"
        wait_until(lambda: shop.nap.enqueue() and queue.started_job_registry.count)
        redis_client.flushdb()


def test_without_redis_workers_poll(start_worker):
    start_worker(REDIS_URL="unix:///nonexistent")
    wait_until(Worker.objects.exists)

    assert finished(shop.nap.enqueue()).state == "succeeded"
    assert not Worker.objects.get().hears_redis


def test_a_delayed_job_runs_once_and_not_early(start_worker):
    start_worker(processes=2)
    job = shop.nap.using(run_after=4.5).enqueue(name="delayed")

    finished(job)

    assert Mark.objects.get().at >= job.due_at.timestamp()


def test_a_killed_workers_job_runs_again_at_once(transactional_db, redis_client):
    job = shop.nap.using(queue="shop-other").enqueue(2, "victim")
    host = {"DJANGO_SETTINGS_MODULE": "tests.jobs.settings"}

    with jobs.workers(["shop-other"], processes=1, env=host) as pool:
        assert [started("victim")] == pool.worker_pids()
        os.kill(started("victim"), signal.SIGKILL)

        assert finished(job, timeout=20).state == "succeeded"  # Its lease is 30 seconds.

    assert (events(job), fresh(job).attempts) == (["lost"], 1)


def test_a_job_outlasts_many_leases_while_another_workers_host_dies(start_worker):
    healthy = shop.nap.enqueue(6, "healthy")
    start_worker("--threads=1")
    started("healthy")
    victim = shop.nap.enqueue(2, "victim")
    doomed = start_worker()
    started("victim")

    os.killpg(doomed.pid, signal.SIGKILL)
    all_finished()

    assert (events(healthy), runs("healthy")) == ([], 1)
    assert (events(victim), state(victim), fresh(victim).attempts) == (["lost"], "succeeded", 1)


def test_a_c_call_that_keeps_the_gil_keeps_its_lease(start_worker):
    job = shop.hog.enqueue(4)
    start_worker()

    assert (finished(job).state, events(job), runs("hog")) == ("succeeded", [], 1)


def test_a_frozen_workers_transaction_does_not_block_its_replacement(start_worker):
    Counter.objects.create(name="c")
    job = shop.count.enqueue("c", seconds=1)
    start_worker(processes=2)
    frozen = wait_until(
        lambda: Worker.objects.filter(name__in=Lease.objects.values("worker")).first()
    ).pid
    time.sleep(0.3)

    os.kill(frozen, signal.SIGSTOP)
    assert finished(job).state == "succeeded"
    os.kill(frozen, signal.SIGCONT)
    wait_until(lambda: not Lease.objects.exists())

    assert Counter.objects.get().value == 1


def test_a_job_that_keeps_killing_its_worker_fails_alone(start_worker):
    others = shop.nap.enqueue_many([{"seconds": 0.001}] * 150)
    poison = shop.poison.enqueue()
    others += shop.nap.enqueue_many([{"seconds": 0.001}] * 150)

    assert start_worker("--burst").wait(90) == 0

    assert (state(poison), events(poison)) == ("failed", ["lost"] * 5)
    assert set(Job.objects.filter(pk__in=others).values_list("state", "attempts")) == {
        ("succeeded", 1)
    }


def test_a_timeout_cannot_be_swallowed(start_worker):
    ids = [shop.stubborn.enqueue(how) for how in ("swallow", "return")] + [
        shop.async_nap.enqueue(60)
    ]
    start_worker()
    pid = wait_until(Worker.objects.first).pid

    assert [(finished(job).state, events(job)) for job in ids] == [("failed", ["timeout"])] * 3
    assert "time.sleep" in ids[0].history().get().traceback
    assert psutil.pid_exists(pid)


@pytest.mark.parametrize("how", ["sleep", "regex"])
def test_a_timeout_ends_a_c_call_and_charges_no_bystander(start_worker, how):
    bystander = shop.nap.enqueue(4, "bystander")
    start_worker()
    started("bystander")

    job = shop.stubborn.enqueue(how)

    assert (finished(job).state, events(job)) == ("failed", ["timeout"])
    started("bystander", times=2)
    assert (events(bystander), fresh(bystander).attempts) == (["interrupted"], 0)


def test_a_running_job_shows_progress_and_can_be_cancelled(start_worker):
    job = shop.chatty.enqueue(600)
    start_worker()
    wait_until(lambda: fresh(job).progress and job.log_lines())
    assert "has been running on" in jobs.explain(job)

    jobs.cancel(job)

    assert (finished(job).state, events(job), fresh(job).attempts) == (
        "cancelled",
        ["cancelled"],
        0,
    )


@pytest.mark.parametrize("handler", [shop.nap, shop.write], ids=["plain", "atomic"])
def test_a_slow_job_holds_up_neither_its_batch_nor_another_queue(start_worker, handler):
    handler.enqueue_many([{"name": "quick"}] * 300)
    slow = handler.enqueue(name="slow", seconds=600)
    handler.enqueue_many([{"name": "quick"}] * 300)
    shop.plain_span.enqueue()
    start_worker("--threads=2")

    wait_until(lambda: list(Job.objects.unfinished()) == [slow])

    assert (runs("quick"), Attempt.objects.count()) == (600, 0)


def test_atomic_jobs_on_hot_rows_count_exactly_once_through_kills(start_worker, redis_client):
    Counter.objects.bulk_create(Counter(name) for name in "abc")
    shop.count.enqueue_many(
        {"name": "abc"[n % 3], "then": "raise" * (n % 100 == 0)} for n in range(1500)
    )
    supervisor = psutil.Process(start_worker(processes=2).pid)

    for threshold in (1300, 900):
        wait_until(lambda: Job.objects.unfinished().count() < threshold, 60)  # noqa: B023
        supervisor.children()[0].kill()
        redis_client.flushdb()
    all_finished()

    assert [counter.value for counter in Counter.objects.all()] == [495] * 3


def test_threads_overlap_waiting_without_a_connection_each(start_worker):
    shop.nap.enqueue_many([{"seconds": 600}] * 60)
    shop.async_nap.using(queue="shop-other").enqueue_many([{"seconds": 0}] * 3)
    start_worker("--threads=60")

    wait_until(lambda: Lease.objects.count() == 60 and Job.objects.finished().count() == 3)

    assert len({job.result for job in Job.objects.finished()}) == 1  # One event loop.
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")
        assert cursor.fetchone()[0] < 15


def test_dropped_connections_are_renewed(start_worker):
    start_worker()
    for _ in range(3):
        assert finished(shop.nap.enqueue(name="uses the ORM")).state == "succeeded"
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity"
                " WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )


def test_sigterm_finishes_short_jobs_and_hands_back_long_ones(start_worker):
    short, long = shop.nap.enqueue(1, "short"), shop.nap.enqueue(600, "long")
    worker = start_worker("--grace=2")
    started("short"), started("long")

    worker.terminate()

    assert worker.wait(15) == 0
    assert (state(short), state(long), fresh(long).attempts) == ("succeeded", "pending", 0)
    assert not Lease.objects.exists()


def test_workers_do_not_outlive_their_supervisor(start_worker):
    supervisor = start_worker()
    wait_until(Worker.objects.exists)

    supervisor.kill()

    wait_until(lambda: not Worker.objects.exists())


def test_memory_levels_off_and_a_bloated_process_is_replaced(start_worker):
    start_worker("--max-memory=300", "--threads=1")
    pid = wait_until(Worker.objects.first).pid
    shop.hoard.enqueue_many([{"megabytes": 100, "then_raise": True}] * 10)
    all_finished()
    assert finished(shop.hoard.enqueue(300)).result == pid

    wait_until(lambda: not psutil.pid_exists(pid))

    assert finished(shop.hoard.enqueue(1)).result != pid


def test_an_effect_that_landed_before_a_crash_is_not_repeated(start_worker):
    job = shop.submit.enqueue()
    start_worker()

    assert (finished(job).state, runs("submitted")) == ("succeeded", 1)


def test_two_workers_fire_each_tick_once(start_worker):
    start_worker(SHOP_SCHEDULE="1"), start_worker(SHOP_SCHEDULE="1")

    started("tick", times=6)

    first, *_, sixth = Job.objects.order_by("pk")[:6]
    assert (sixth.created_at - first.created_at).total_seconds() > 1.9


def test_a_mistake_in_the_declarations_stops_start_up(start_worker):
    assert start_worker(SHOP_MISTAKE="1").wait(30) == 1


def test_a_stock_rqworker_drains_our_queue_beside_the_hosts_own_jobs(
    start_worker, redis_client, settings
):
    settings.RQ_QUEUES = {**settings.RQ_QUEUES, "shop": settings.RQ_QUEUES["default"]}
    queue = django_rq.get_queue("shop")
    queue.enqueue(shop.rq_job, "the host's")
    shop.nap.enqueue_many([{}] * 500)
    wait_until(lambda: queue.count == 2)

    # Not `--burst`: with redis-py 8, RQ's own exit can wait a minute for its pubsub thread.
    command = [*MANAGE, "rqworker", "shop", "--settings=tests.jobs.settings"]
    with subprocess.Popen(command, start_new_session=True) as stock:
        try:
            all_finished()
            wait_until(lambda: queue.finished_job_registry.count >= 2)
        finally:
            os.killpg(stock.pid, signal.SIGKILL)

    assert Job.objects.filter(state="succeeded").count() == 500
    assert (runs("the host's"), queue.failed_job_registry.count) == (1, 0)


def test_workers_started_by_a_test_use_its_database_not_the_settings_one(transactional_db):
    url = os.environ["DATABASE_URL"].replace(connection.settings_dict["NAME"], "the_real_one")
    host = {"DJANGO_SETTINGS_MODULE": "tests.jobs.settings", "DATABASE_URL": url}

    with jobs.workers(["shop"], processes=1, env=host):
        assert finished(shop.nap.enqueue()).state == "succeeded"
