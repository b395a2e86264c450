"""What limits and groups cost when they never bind, and what they cost queues that have none."""

from functools import partial

import jobs

from ..peers.catalogue import DRAMATIQ
from ..scenario import Bench, scenario
from ..systems import waybill
from ..workload import tally
from .throughput import EMPTY

UNLIMITED = "Drain a plain queue beside limited ones"
LIMITED = "Drain with limits that never bind"
GROUPED = "Drain 10,000 groups"

jobs.queue("limited", concurrency=100_000, rate="1000000/s")
jobs.queue("grouped", group_concurrency=1000, group_rate="1000/s")


@jobs.handler
def plain(number: int) -> None:
    tally.count()


@jobs.handler(queue="limited")
def limited(number: int) -> None:
    tally.count()


@jobs.handler(queue="grouped", group_by=["number"])
def grouped(number: int) -> None:
    tally.count()


@scenario("limits", needs=["drain"], only_jobs=True)
def limits(bench: Bench) -> None:
    groups = bench.size(10_000)
    loads = [(UNLIMITED, plain, 150_000), (LIMITED, limited, 150_000), (GROUPED, grouped, 30_000)]
    with waybill(bench).workers() as workers:
        for _ in bench.repeats:
            for work, handler, size in loads:
                count = bench.size(size)
                fill = partial(handler.enqueue_many, ({"number": n % groups} for n in range(count)))
                bench.record(work, count / workers.drain(fill, count), unit="jobs/s")
    bench.compare(UNLIMITED, work=EMPTY, must=0.9)
    bench.compare(LIMITED, work=UNLIMITED, must=0.5)
    bench.compare(GROUPED, DRAMATIQ.name, work=EMPTY, must=1)
