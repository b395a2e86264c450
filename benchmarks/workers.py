"""Time any system's workers in the same way, from outside.

The workers are started and warmed up, then frozen while the queue fills. The clock runs from
their thaw until every handler has run and the system's own store shows nothing outstanding.
"""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import psutil
from django.db import connection

from config.servers import Child

from .workload.tally import runs_by_process

PATIENCE = 90
ONLOOKER = "onlooker"  # The application_name of a connection that holds a transaction on purpose.


class Workers:
    def __init__(
        self, commands: list[list[str]], environment: dict[str, str], folder: Path, producer: Any
    ) -> None:
        self.folder = folder
        self.producer = producer
        environment = environment | {"BENCH_TALLY": str(folder)}
        with (folder / "log").open("ab") as log:
            self.children = [
                Child(command, env=environment, stdout=log, stderr=log) for command in commands
            ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        for child in self.children:
            child.kill()

    def warm_up(self) -> None:
        """Feed the workers until every process has finished starting and gone quiet."""

        def is_warm() -> bool:
            before = self.runs()
            self.producer.enqueue_many("empty", 50)
            self.finish(before + 50)
            return self.cpu_share(0.2) < 0.1

        self.wait(is_warm, "to go idle")

    def drain(self, fill: Callable[[], object], runs: int) -> float:
        """Seconds taken over the jobs that `fill` enqueues, whose handlers count `runs` runs."""
        expected = self.runs() + runs
        execute("VACUUM")
        with self.frozen():
            fill()
            execute("ANALYZE")
        started = time.perf_counter()
        return self.finish(expected) - started

    def drain_many(self, fill: Callable[[int], object], count: int) -> float:
        return self.drain(lambda: fill(count), count)

    def finish(self, runs: int) -> float:
        """Wait until all is done, and return the moment at which it was."""
        self.wait(lambda: self.runs() >= runs, f"to run {runs} jobs")
        asked_at = 0.0

        def is_drained() -> bool:
            nonlocal asked_at
            asked_at = time.perf_counter()  # An answer is true of the moment that it was asked.
            return bool(self.producer.is_drained())

        self.wait(is_drained, "to record their jobs")
        if self.runs() != runs:
            raise RuntimeError(f"{runs} jobs were enqueued, but handlers ran {self.runs()} times.")
        return asked_at

    @contextmanager
    def frozen(self) -> Iterator[None]:
        def try_to_freeze() -> bool:
            self._signal(signal.SIGSTOP)
            if is_busy := execute(
                "SELECT FROM pg_stat_activity WHERE datname = current_database()"
                " AND backend_type = 'client backend' AND state <> 'idle'"
                " AND pid <> pg_backend_pid() AND application_name <> %s",
                ONLOOKER,
            ):
                self._signal(signal.SIGCONT)  # A frozen transaction could block the filling.
            return not is_busy

        self.wait(try_to_freeze, "to leave their transactions")
        try:
            yield
        finally:
            self._signal(signal.SIGCONT)

    def runs(self) -> int:
        return sum(runs_by_process(self.folder).values())

    def memory(self) -> int:
        """Resident bytes of the largest process that has run a job."""
        return max(psutil.Process(pid).memory_info().rss for pid in runs_by_process(self.folder))

    def cpu_share(self, seconds: float) -> float:
        """How much of one core all the processes use over the next `seconds`."""
        before = self._cpu_seconds()
        time.sleep(seconds)
        return (self._cpu_seconds() - before) / seconds

    def wait(self, condition: Callable[[], bool], purpose: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if time.monotonic() > deadline or not all(c.is_running for c in self.children):
                log = (self.folder / "log").read_text(errors="replace")[-2000:]
                raise RuntimeError(f"The workers failed {purpose} ({self.runs()} ran).\n{log}")
            time.sleep(0.004)

    def _cpu_seconds(self) -> float:
        total = 0.0
        for child in self.children:
            for process in child.family():
                with suppress(psutil.NoSuchProcess):
                    total += sum(process.cpu_times()[:2])
        return total

    def _signal(self, number: signal.Signals) -> None:
        for child in self.children:
            child.signal_all(number)


def execute(statement: str, *parameters: Any) -> int:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters or None)
        return int(cursor.rowcount)
