"""How fast a full queue is drained. Each system gets about a second and a half of work."""

from functools import partial

from ..peers import catalogue as peers
from ..results import WAYBILL
from ..scenario import Bench, scenario
from ..systems import System, for_each
from ..workload.models import Row

EMPTY = "Drain empty jobs"
ONE_ROW = "One-row jobs"
FLOW = "Flow of 10,000 children"

EMPTY_SIZES = {
    WAYBILL: 150_000,
    peers.GRAPHILE.name: 120_000,
    peers.PGQUEUER.name: 40_000,
    peers.BULLMQ.name: 30_000,
    peers.DRAMATIQ.name: 15_000,
    peers.BULLMQ_POSTGRES.name: 3_000,
    peers.CELERY.name: 3_000,
    peers.PROCRASTINATE.name: 1_000,
    peers.DJANGO_RQ.name: 1_000,
}
ONE_ROW_SIZES = {
    WAYBILL: 15_000,
    peers.GRAPHILE.name: 10_000,
    peers.BULLMQ.name: 8_000,
    peers.DRAMATIQ.name: 6_000,
    peers.PGQUEUER.name: 4_000,
    peers.CELERY.name: 2_000,
}


@scenario("drain", only_jobs=True)
def drain(bench: Bench) -> None:
    measure(bench, EMPTY, "empty", EMPTY_SIZES)
    bench.compare(EMPTY, peers.PGQUEUER.name, must=2)
    bench.compare(EMPTY, peers.BULLMQ.name, must=2)
    bench.compare(EMPTY, peers.BULLMQ_POSTGRES.name, must=2)
    bench.compare(EMPTY, peers.GRAPHILE.name, must=1, aim=2)


@scenario("one-row", only_jobs=True)
def one_row(bench: Bench) -> None:
    """Waybill's rows commit with their jobs. The peers' are separate commits."""
    inserted = measure(bench, ONE_ROW, "row", ONE_ROW_SIZES)
    if Row.objects.count() != inserted:
        raise RuntimeError(f"{inserted} jobs left {Row.objects.count()} rows.")
    bench.compare(ONE_ROW, peers.DRAMATIQ.name, must=2, aim=3)
    bench.compare(ONE_ROW, peers.GRAPHILE.name)


@scenario("flow", only_jobs=True)
def flow(bench: Bench) -> None:
    """From the first child to the end of the parent that waits for them all."""
    children = bench.size(10_000)

    def run(system: System) -> None:
        def build() -> None:
            seconds = system.producer.time_flow(children)
            system.record("Enqueue that flow", children / seconds, "jobs/s")

        with system.workers() as workers:
            for _ in bench.repeats:
                system.record(FLOW, children / workers.drain(build, children + 1), "jobs/s")

    for_each(bench, [peers.BULLMQ], run)
    bench.compare(FLOW, peers.BULLMQ.name, must=2, aim=4)
    bench.compare("Enqueue that flow", peers.BULLMQ.name)


def measure(bench: Bench, work: str, task: str, sizes: dict[str, int]) -> int:
    """Drain `task` on each system of `sizes`, and return the number of jobs in all."""
    total = 0

    def run(system: System) -> None:
        nonlocal total
        count = bench.size(sizes[system.name])
        with system.workers() as workers:
            for _ in bench.repeats:
                seconds = workers.drain(partial(system.producer.enqueue_many, task, count), count)
                system.record(work, count / seconds, "jobs/s")
                total += count

    for_each(bench, [peer for peer in peers.ALL if peer.name in sizes], run)
    return total
