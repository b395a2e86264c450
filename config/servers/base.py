"""The life of a private server: start, wait until it answers, stop, kill, freeze."""

import shutil
import signal
import socket
import tempfile
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Self

from .child import Child, Will

START_TIMEOUT = 120


class ServerError(Exception):
    """A private server could not be installed or started."""


class Server(ABC):
    """Keeps its address across `stop`, `kill` and `start`. Leaving the `with` block closes it."""

    def __init__(self, *, tcp: bool) -> None:
        # Not TMPDIR: a socket's path must stay under about 100 bytes.
        self.folder = Path(tempfile.mkdtemp(prefix="waybill-", dir="/tmp"))
        self.log = self.folder / "server.log"
        self.port = free_port() if tcp else None
        self.child: Child | None = None
        self._will = Will("/bin/sh", "-c", 'sleep 5; rm -rf "$0"', self.folder)

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    @property
    @abstractmethod
    def url(self) -> str: ...

    @abstractmethod
    def answers(self) -> bool: ...

    @abstractmethod
    def spawn(self, **popen_options: Any) -> Child: ...

    @property
    def is_running(self) -> bool:
        return self.child is not None and self.child.is_running

    def start(self) -> None:
        """Start the server, unless it runs, and return once it answers."""
        deadline = time.monotonic() + START_TIMEOUT
        # A crashed server's children hold its locks for a moment, so an early exit is retried.
        for pause in (0, 0.1, 0.5, 2):
            time.sleep(pause)
            if not self.is_running:
                self.kill()
                with self.log.open("ab") as log:
                    self.child = self.spawn(stdout=log, stderr=log, cwd=self.folder)
            while self.is_running and time.monotonic() < deadline:
                if self.answers():
                    return
                time.sleep(0.02)
        last_lines = self.log.read_text(errors="replace")[-1500:]
        raise ServerError(f"{type(self).__name__} did not start. Its log ends:\n{last_lines}")

    def stop(self) -> None:
        """Shut down cleanly."""
        if self.child:
            self.child.stop()

    def kill(self) -> None:
        """Crash: SIGKILL to every process of the server."""
        if self.child:
            self.child.kill()

    def restart(self) -> None:
        self.stop()
        self.start()

    def freeze(self) -> None:
        if self.child:
            self.child.signal_all(signal.SIGSTOP)

    def thaw(self) -> None:
        if self.child:
            self.child.signal_all(signal.SIGCONT)

    def close(self) -> None:
        """Stop for good and remove the temporary files."""
        self.stop()
        self._will.revoke()
        shutil.rmtree(self.folder, ignore_errors=True)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
