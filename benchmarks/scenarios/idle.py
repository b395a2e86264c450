"""Workers with little to do: how soon they start a job, and what they cost meanwhile."""

import statistics

from ..peers import catalogue as peers
from ..results import WAYBILL
from ..scenario import Bench, scenario
from ..systems import System, for_each

LATENCY = "Enqueue to start, idle"
MEMORY = "Memory of a worker process"
IDLE_CPU = "CPU of idle workers"

PYTHON_PEERS = [peer for peer in peers.ALL if not peer.is_node]


@scenario("idle", only_jobs=True)
def idle(bench: Bench) -> None:
    """Each repeat is the median of single jobs sent 40 ms apart."""
    pings = bench.size(40, quick=5)

    def run(system: System) -> None:
        with system.workers() as workers:
            for _ in bench.repeats:
                expected = workers.runs() + pings
                system.producer.send_pings(pings, 0.04)
                workers.finish(expected)
                waits = (workers.folder / "waits").read_text().split()[-pings:]
                system.record(LATENCY, statistics.median(map(int, waits)) / 1000, "ms")
                system.record(MEMORY, workers.memory() / 2**20, "MiB")
            for _ in bench.repeats if system.name == WAYBILL else ():
                system.record(
                    IDLE_CPU, 100 * workers.cpu_share(bench.size(2, quick=1)), "% of a core"
                )

    for_each(bench, [*PYTHON_PEERS, peers.BULLMQ], run)
    for peer in PYTHON_PEERS:
        bench.compare(LATENCY, peer.name, must=1 / 1.25 if peer is peers.CELERY else None, aim=1)
    bench.compare(LATENCY, peers.BULLMQ.name)
    bench.compare(MEMORY, peers.DJANGO_RQ.name, must=1 / 1.5, aim=1)
