"""Waybill against itself, in the conditions that slow PostgreSQL queues down."""

import os
import time
from functools import partial

import psycopg

import jobs

from ..history import store_history
from ..scenario import Bench, scenario
from ..systems import PROCESSES, waybill
from ..workers import ONLOOKER
from ..workload import tally
from .throughput import EMPTY_SIZES

WAITING = "50 ms I/O jobs on 200 threads"
SNAPSHOT = "Drain with an old snapshot held open"
STORED = "Drain with 5 million finished and 1 million future jobs"
# Each has its own baseline, since a machine's speed drifts in the course of a run.
BEFORE_SNAPSHOT, BEFORE_STORING = "Drain before the snapshot", "Drain before storing them"

WAIT, THREADS = 0.05, 200


@jobs.handler
def wait_for_io(number: int) -> None:
    time.sleep(WAIT)
    tally.count()


@scenario("io", only_jobs=True)
def io(bench: Bench) -> None:
    count = bench.size(10_000)
    fill = partial(wait_for_io.enqueue_many, [{"number": number} for number in range(count)])
    with waybill(bench, "--threads", str(THREADS // PROCESSES)).workers() as workers:
        for _ in bench.repeats:
            bench.record(WAITING, count / workers.drain(fill, count), unit="jobs/s")
            bench.record(WAITING, THREADS / WAIT, unit="jobs/s", system="The ideal")
    bench.compare(WAITING, "The ideal", must=0.85, aim=0.95)


@scenario("snapshot", only_jobs=True)
def snapshot(bench: Bench) -> None:
    """One snapshot is held through all the repeats, so dead rows pile up from one to the next."""
    drain_empty_jobs(bench, BEFORE_SNAPSHOT)
    with psycopg.connect(os.environ["DATABASE_URL"], application_name=ONLOOKER) as onlooker:
        onlooker.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        onlooker.execute("SELECT count(*) FROM workload_row")
        drain_empty_jobs(bench, SNAPSHOT)
    bench.compare(SNAPSHOT, work=BEFORE_SNAPSHOT, must=0.7, aim=0.9)


@scenario("stored", only_jobs=True)
def stored(bench: Bench) -> None:
    drain_empty_jobs(bench, BEFORE_STORING)
    store_history(finished=bench.size(5_000_000, 10_000), future=bench.size(1_000_000, 2_000))
    drain_empty_jobs(bench, STORED)
    bench.compare(STORED, work=BEFORE_STORING, must=0.7, aim=0.9)


def drain_empty_jobs(bench: Bench, work: str) -> None:
    system = waybill(bench)
    system.producer.ignore_stored_jobs()
    count = bench.size(EMPTY_SIZES[system.name])
    with system.workers() as workers:
        for _ in bench.repeats:
            seconds = workers.drain(partial(system.producer.enqueue_many, "empty", count), count)
            bench.record(work, count / seconds, unit="jobs/s")
