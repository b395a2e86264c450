"""Workers with little to do: how soon they start a job, and what they cost meanwhile."""

import statistics
import time
from collections.abc import Callable

from django.db import transaction

from ..peers import catalogue as peers
from ..results import WAYBILL
from ..scenario import Bench, scenario
from ..systems import System, for_each
from ..workers import Workers
from ..workload import handlers
from ..workload.tasks import microseconds

LATENCY = "Enqueue to start, idle"
IN_TRANSACTION = "Enqueue in a transaction to start, idle"
MEMORY = "Memory of a worker process"
IDLE_CPU = "CPU of idle workers"

PYTHON_PEERS = [peer for peer in peers.ALL if not peer.is_node]


@scenario("idle", only_jobs=True)
def idle(bench: Bench) -> None:
    """Each repeat is the median of single jobs sent 40 ms apart."""
    pings = bench.size(40, quick=5)

    def latency(workers: Workers, send: Callable[[int, float], None]) -> float:
        expected = workers.runs() + pings
        send(pings, 0.04)
        workers.finish(expected)
        waits = (workers.folder / "waits").read_text().split()[-pings:]
        return statistics.median(map(int, waits)) / 1000

    def run(system: System) -> None:
        with system.workers() as workers:
            for _ in bench.repeats:
                system.record(LATENCY, latency(workers, system.producer.send_pings), "ms")
                system.record(MEMORY, workers.memory() / 2**20, "MiB")
            for _ in bench.repeats if system.name == WAYBILL else ():
                system.record(IN_TRANSACTION, latency(workers, send_pings_in_transactions), "ms")
                system.record(
                    IDLE_CPU, 100 * workers.cpu_share(bench.size(2, quick=1)), "% of a core"
                )

    for_each(bench, [*PYTHON_PEERS, peers.BULLMQ], run)
    for peer in PYTHON_PEERS:
        bench.compare(LATENCY, peer.name, must=1 / 1.25 if peer is peers.CELERY else None, aim=1)
    bench.compare(LATENCY, peers.BULLMQ.name)
    bench.compare(IN_TRANSACTION, peers.CELERY.name, work=LATENCY)
    bench.compare(MEMORY, peers.DJANGO_RQ.name, must=1 / 1.5, aim=1)


def send_pings_in_transactions(count: int, gap: float) -> None:
    """Here no worker can be woken ahead of the commit, whose moment only the caller knows."""
    for _ in range(count):
        time.sleep(gap)
        with transaction.atomic():
            handlers.ping.enqueue(number=microseconds())
