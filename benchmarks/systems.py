"""Waybill and the peers behind one face: a producer, and two worker processes."""

import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import django_rq

import jobs
from jobs.models import Job

from .peers.catalogue import Peer, RemoteProducer
from .results import WAYBILL
from .scenario import Bench
from .workers import Workers
from .workload import handlers
from .workload.producer import Producer

PROCESSES = 2
MANAGE = [sys.executable, "-m", "django"]


class System:
    def __init__(
        self,
        bench: Bench,
        name: str,
        producer: Any,
        commands: list[list[str]],
        environment: dict[str, str],
    ) -> None:
        self.bench = bench
        self.name = name
        self.producer = producer
        self.commands = commands
        self.environment = environment

    def record(self, work: str, value: float, unit: str) -> None:
        self.bench.record(work, value, unit=unit, system=self.name)

    @contextmanager
    def workers(self) -> Iterator[Workers]:
        """Workers that have started, run some jobs and gone idle."""
        folder = Path(tempfile.mkdtemp(dir=self.bench.folder))
        with Workers(self.commands, os.environ | self.environment, folder, self.producer) as pool:
            pool.warm_up()
            yield pool


class WaybillProducer(Producer):
    """`finished_up_to` keeps the check for unfinished jobs off the rows of earlier rounds."""

    finished_up_to = 0

    def enqueue(self, task: str, number: int) -> None:
        getattr(handlers, task).enqueue(number=number)

    def enqueue_many(self, task: str, count: int) -> None:
        getattr(handlers, task).enqueue_many({"number": number} for number in range(count))

    def is_drained(self) -> bool:
        recent = Job.objects.filter(pk__gt=self.finished_up_to)
        if recent.unfinished().order_by("-pk").values_list("pk").first():
            return False
        self.ignore_stored_jobs()
        return True

    def ignore_stored_jobs(self) -> None:
        self.finished_up_to = Job.objects.order_by("-pk").values_list("pk", flat=True).first() or 0

    def time_flow(self, count: int) -> float:
        started = time.perf_counter()
        with jobs.flow("fan-in"):
            children = handlers.empty.enqueue_many({"number": number} for number in range(count))
            handlers.empty.using(after=children).enqueue(number=0)
        return time.perf_counter() - started


def waybill(bench: Bench, *options: str) -> System:
    """`jobs worker` with two processes, and otherwise its defaults unless `options` are given."""
    command = [*MANAGE, "jobs", "worker", "--processes", str(PROCESSES), *options]
    return System(bench, WAYBILL, WaybillProducer(), [command], {})


def for_each(bench: Bench, peers: Sequence[Peer], measure: Callable[[System], None]) -> None:
    """Measure the peers and then Waybill, one at a time. A peer that fails spoils only its row."""
    for peer in peers:
        if not peer.is_wanted:
            continue
        try:
            with _opened(bench, peer) as system:
                measure(system)
        except RuntimeError as error:
            traceback.print_exc()
            bench.results.failures.append(f"{peer.name}: {str(error).splitlines()[0]}")
        django_rq.get_connection().flushdb()
    measure(waybill(bench))


@contextmanager
def side_by_side(bench: Bench, peers: Sequence[Peer]) -> Iterator[list[System]]:
    """The peers and Waybill at once. By taking turns, they share the machine's changes of speed."""
    with ExitStack() as stack:
        others = [stack.enter_context(_opened(bench, peer)) for peer in peers if peer.is_wanted]
        yield [*others, waybill(bench)]


@contextmanager
def _opened(bench: Bench, peer: Peer) -> Iterator[System]:
    with closing(RemoteProducer(peer)) as producer:
        bench.results.versions[peer.name] = producer.version
        commands = [[*peer.command, "work"]] * PROCESSES
        yield System(bench, peer.name, producer, commands, peer.environment)
