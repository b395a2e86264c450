"""A child process that ends with its parent, however the parent ends."""

import contextlib
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import psutil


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
        self._will = Will('kill -s "$1" "$2"; kill -s CONT "$2"', stop_signal.name[3:], self.pid)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.stop()

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None

    def stop(self, timeout: float = 60) -> None:
        """Ask the process to end, and kill it if it has not within `timeout` seconds."""
        self.signal_all(signal.SIGCONT)
        self.process.send_signal(self.stop_signal)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout)
        self.kill()

    def kill(self) -> None:
        self.signal_all(signal.SIGKILL)
        self.process.wait()
        self._will.revoke()

    def signal_all(self, number: signal.Signals) -> None:
        """Signal the process and all its descendants."""
        for process in self.family():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def family(self) -> list[psutil.Process]:
        if not self.is_running:
            return []
        process = psutil.Process(self.pid)
        return [process, *process.children(recursive=True)]


class Will:
    """A shell script that runs if this process dies without revoking it.

    The shell waits on a pipe that the kernel closes when we die, so this holds for SIGKILL too.
    """

    def __init__(self, script: str, *arguments: object) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", f"read _; {script}", "will", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def revoke(self) -> None:
        self._shell.kill()
        self._shell.__exit__(None, None, None)
