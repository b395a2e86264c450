"""An HTTP server on loopback, for stand-ins of other people's services."""

import contextlib
import socket
import threading
from collections.abc import Iterable, Iterator
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler


class HangUp(Exception):
    """Raise it in a served application to close the connection without a reply."""


@contextlib.contextmanager
def serve(application: WSGIApplication, *, port: int = 0) -> Iterator[str]:
    """Serve a WSGI application while the block runs, and give its address.

    Each connection has a thread, and stays open after a reply that has a Content-Length.
    `wsgi.input` streams a request's body up to its Content-Length.
    """

    def hang_up_when_told(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        try:
            return application(environ, start)
        except HangUp:
            _shut(environ["jobs.socket"])
            raise ConnectionAbortedError from None

    with _Server(port) as server:
        server.set_app(hang_up_when_told)
        thread = threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()
            for connection in server.open_connections.copy():
                _shut(connection)


class _Server(ThreadedWSGIServer):
    request_queue_size = 1024  # Every thread of every worker may connect at once.

    def __init__(self, port: int) -> None:
        self.open_connections: set[socket.socket] = set()
        super().__init__(("127.0.0.1", port), _Handler)

    def process_request(self, request: Any, client_address: Any) -> None:
        self.open_connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self.open_connections.discard(request)
        super().close_request(request)


class _Handler(WSGIRequestHandler):
    disable_nagle_algorithm = True  # Otherwise a body waits 40 ms behind its headers.

    def get_environ(self) -> WSGIEnvironment:
        return super().get_environ() | {"jobs.socket": self.connection}

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # Tests kill clients on purpose.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:  # noqa: A002
        """Keep a stand-in's traffic out of the project's request log."""


def _shut(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
