"""A child process that ends with its parent, however the parent ends."""

import contextlib
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import psutil

STOP_TIMEOUT = 60


class Child:
    """Runs in a session of its own, so Ctrl-C reaches only the parent, which stops it in order."""

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        stop_signal: signal.Signals = signal.SIGTERM,
        **popen_options: Any,
    ) -> None:
        self.stop_signal = stop_signal
        self.process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, start_new_session=True, **popen_options
        )
        self.pid = self.process.pid
        self._will = Will(sys.executable, "-P", __file__, self.pid, stop_signal.name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.stop()

    @property
    def is_running(self) -> bool:
        if self.process.poll() is None:
            return True
        self._will.revoke()  # The id may now pass to a stranger.
        return False

    def stop(self, timeout: float = STOP_TIMEOUT) -> None:
        """Ask the process to end, and kill it if it has not within `timeout` seconds."""
        if self.is_running:
            _stop(psutil.Process(self.pid), self.stop_signal, timeout)
        self.kill()

    def kill(self) -> None:
        self.signal_all(signal.SIGKILL)
        self.process.wait()
        self._will.revoke()

    def signal_all(self, number: signal.Signals) -> None:
        """Signal the process and all its descendants."""
        _send(self.family(), number)

    def family(self) -> list[psutil.Process]:
        return _family(psutil.Process(self.pid)) if self.is_running else []


class Will:
    """A command that runs if this process dies without revoking it.

    A shell waits on a pipe that the kernel closes when we die, so this holds for SIGKILL too.
    """

    def __init__(self, *command: object) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", 'read _; exec "$@"', "will", *map(str, command)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def revoke(self) -> None:
        with self._shell:
            self._shell.kill()


def _stop(process: psutil.Process, number: signal.Signals, timeout: float) -> None:
    family = _family(process)
    _send(family, signal.SIGCONT)
    _send([process], number)
    deadline = time.monotonic() + timeout
    with contextlib.suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.01)
    _send(family, signal.SIGKILL)


def _family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def _send(processes: Iterable[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


if __name__ == "__main__":  # A child's will.
    _stop(psutil.Process(int(sys.argv[1])), signal.Signals[sys.argv[2]], STOP_TIMEOUT)
