"""Running `jobs worker` from Python, for commands and tests that need workers for a while."""

import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

from jobs.worker.heritage import QUIET, environment

# Its standard output goes to standard error, so as not to spoil the caller's --json.
STANDARD_ERROR = 2


@dataclass(frozen=True)
class Pool:
    process: subprocess.Popen[bytes]

    @property
    def pid(self) -> int:
        return self.process.pid

    def worker_pids(self) -> list[int]:
        with suppress(psutil.Error):
            return [child.pid for child in psutil.Process(self.pid).children()]
        return []


@contextmanager
def workers(
    queues: Sequence[str] = (),
    *,
    processes: int | None = None,
    threads: int | None = None,
    grace: float = 5,
    env: Mapping[str, str] | None = None,
) -> Iterator[Pool]:
    """Run workers, on this process's settings module and databases, for the length of the block."""
    command = [sys.executable, "-m", "django", "jobs", "worker", *queues, f"--grace={grace}"]
    command += [f"--processes={processes}"] if processes else []
    command += [f"--threads={threads}"] if threads else []
    # It stops when its standard input closes, so it cannot outlive a caller that is killed.
    with subprocess.Popen(
        [*command, "--until-stdin-closes"],
        env={**environment(), QUIET: "1", **(env or {})},
        stdin=subprocess.PIPE,
        stdout=STANDARD_ERROR,
    ) as process:
        yield Pool(process)
