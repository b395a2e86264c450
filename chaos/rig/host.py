"""One machine's `jobs worker`."""

import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from chaos.rig.waiting import living
from config.servers import Child

GRACE = 1.0
MAX_MEMORY_MB = 380


@dataclass
class Host:
    name: str
    spawn: Callable[[str, list[str], dict[str, str]], Child]
    env: dict[str, str] = field(default_factory=dict)
    processes: int = 2
    queues: Sequence[str] = ()
    # A command that the worker's is appended to, such as `ip netns exec NAME`.
    wrapper: Sequence[str] = ()

    def __post_init__(self) -> None:
        # Workers can outlive their supervisor for a moment, so all that were seen are remembered.
        self._seen: set[psutil.Process] = set()
        self.start()

    def start(self) -> None:
        command = [*self.wrapper, sys.executable, "-m", "django", "jobs", "worker", *self.queues]
        command += [f"--processes={self.processes}", "--threads=4", f"--grace={GRACE}"]
        self.supervisor = self.spawn(
            self.name, [*command, f"--max-memory={MAX_MEMORY_MB}"], self.env
        )

    def family(self) -> list[psutil.Process]:
        """The supervisor, then its workers."""
        found = self.supervisor.family()
        self._seen.update(found)
        return living(found)

    def workers(self) -> list[psutil.Process]:
        return self.family()[1:]

    def close(self) -> None:
        self.family()
        send(self._seen, signal.SIGKILL)


def send(processes: Sequence[psutil.Process] | set[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
