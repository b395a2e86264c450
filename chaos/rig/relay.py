"""A link between two private sockets that can go silent, as a network does."""

import socket
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self


class Relay:
    """Listens at `path`, and passes each connection on to the socket that `target` names."""

    def __init__(self, name: str, target: Callable[[], Path]) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="waybill-", dir="/tmp")
        self.path = Path(self._folder.name, name)
        self._target = target
        self._requests, self._answers = threading.Event(), threading.Event()
        self._sockets: set[socket.socket] = set()
        self._forgotten: set[socket.socket] = set()
        self._listener = socket.socket(socket.AF_UNIX)

    def __enter__(self) -> Self:
        self.restore()
        self._listener.bind(str(self.path))
        self._listener.listen(100)
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        _shut(self._listener)
        self._listener.close()
        self.cut()
        self.restore()
        self._folder.cleanup()

    def silence(self, *, answers_only: bool = False) -> None:
        """Hold traffic back, with no error at either end."""
        self._answers.clear()
        if not answers_only:
            self._requests.clear()

    def restore(self) -> None:
        self._requests.set()
        self._answers.set()

    def cut(self) -> None:
        """Close the present connections. What was held back is lost."""
        for one in list(self._sockets):
            _shut(one)

    def forget(self) -> None:
        """Drop the present connections' traffic for good, as a firewall that lost its state."""
        self._forgotten.update(self._sockets)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, socket.socket(socket.AF_UNIX) as server, suppress(OSError):
            server.connect(str(self._target()))
            self._sockets.update({client, server})
            back = threading.Thread(target=self._pump, args=[server, client, self._answers])
            back.daemon = True
            back.start()
            self._pump(client, server, self._requests)
            back.join()
            self._sockets.difference_update({client, server})

    def _pump(self, source: socket.socket, sink: socket.socket, gate: threading.Event) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                gate.wait()
                if source not in self._forgotten:
                    sink.sendall(data)
        gate.wait()
        if source not in self._forgotten:
            _shut(sink)


def _shut(one: socket.socket) -> None:
    with suppress(OSError):
        one.shutdown(socket.SHUT_RDWR)
