"""Workers with little to do: how soon they start a job, and what they cost meanwhile."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack

from django.db import transaction

from ..peers import catalogue as peers
from ..results import WAYBILL
from ..scenario import Bench, scenario
from ..systems import System, for_each, side_by_side
from ..workers import Workers
from ..workload import handlers
from ..workload.tasks import microseconds

LATENCY = "Enqueue to start, idle"
BESIDE_CELERY = "Enqueue to start, in turns with Celery"
IN_TRANSACTION = "Enqueue in a transaction to start, idle"
MEMORY = "Memory of a worker process"
IDLE_CPU = "CPU of idle workers"

PYTHON_PEERS = [peer for peer in peers.ALL if not peer.is_node and peer is not peers.CELERY]


@scenario("latency", only_jobs=True)
def latency(bench: Bench) -> None:
    """Waybill and Celery, the quickest Python peer, take turns of five jobs with both running."""
    with side_by_side(bench, [peers.CELERY]) as systems, ExitStack() as stack:
        pools = {system: stack.enter_context(system.workers()) for system in systems}
        senders = [(system, BESIDE_CELERY, system.producer.send_pings) for system in systems]
        senders.append((systems[-1], IN_TRANSACTION, send_pings_in_transactions))
        for _ in bench.repeats:
            seen: dict[tuple[System, str], list[float]] = defaultdict(list)
            for system, work, send in senders * bench.size(20, quick=1):
                seen[system, work] += waits(pools[system], send, 5)
            for (system, work), milliseconds in seen.items():
                system.record(work, statistics.median(milliseconds), "ms")
    bench.compare(BESIDE_CELERY, peers.CELERY.name, must=1 / 1.25, aim=1)
    bench.compare(IN_TRANSACTION, peers.CELERY.name, work=BESIDE_CELERY)


@scenario("idle", only_jobs=True)
def idle(bench: Bench) -> None:
    """The other peers, one after another."""

    def run(system: System) -> None:
        with system.workers() as workers:
            for _ in bench.repeats:
                milliseconds = waits(workers, system.producer.send_pings, bench.size(30, quick=5))
                system.record(LATENCY, statistics.median(milliseconds), "ms")
                system.record(MEMORY, workers.memory() / 2**20, "MiB")
            for _ in bench.repeats if system.name == WAYBILL else ():
                share = workers.cpu_share(bench.size(2, quick=1))
                system.record(IDLE_CPU, 100 * share, "% of a core")

    for_each(bench, [*PYTHON_PEERS, peers.BULLMQ], run)
    for peer in PYTHON_PEERS:
        bench.compare(LATENCY, peer.name, aim=1)
    bench.compare(LATENCY, peers.BULLMQ.name)
    bench.compare(MEMORY, peers.DJANGO_RQ.name, must=1 / 1.5, aim=1)


def waits(workers: Workers, send: Callable[[int, float], None], count: int) -> list[float]:
    """Milliseconds from enqueue to start, of single jobs sent 40 ms apart."""
    expected = workers.runs() + count
    send(count, 0.04)
    workers.finish(expected)
    return [int(line) / 1000 for line in (workers.folder / "waits").read_text().split()[-count:]]


def send_pings_in_transactions(count: int, gap: float) -> None:
    """Here no worker can be woken ahead of the commit, whose moment only the caller knows."""
    for _ in range(count):
        time.sleep(gap)
        with transaction.atomic():
            handlers.ping.enqueue(number=microseconds())
