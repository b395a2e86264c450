"""Fifty queues served by the same two processes."""

from functools import partial

import jobs

from ..growth import at_two_sizes
from ..scenario import Bench, scenario
from ..systems import waybill
from ..workload.handlers import empty

QUEUES = [f"queue-{number}" for number in range(50)]
for name in QUEUES:
    jobs.queue(name)


def spread(count: int) -> None:
    for first, queue in enumerate(QUEUES):
        numbers = range(first, count, len(QUEUES))
        empty.using(queue=queue).enqueue_many({"number": number} for number in numbers)


@scenario("queues", only_jobs=True)
def queues(bench: Bench) -> None:
    with waybill(bench).workers() as workers:
        at_two_sizes(bench, "50 queues", 40_000, partial(workers.drain_many, spread))
        for _ in bench.repeats:
            share = workers.cpu_share(1)
            bench.record("CPU of idle workers on 50 queues", 100 * share, unit="% of a core")
