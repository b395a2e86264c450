"""A stateful stand-in for App Store Connect and Google Play, as one WSGI application.

It keeps the stores' rules, whatever the client does, and counts what really happened.
"""

import json
import threading
from collections.abc import Callable, Iterable
from http import HTTPStatus
from pathlib import Path
from wsgiref.types import StartResponse, WSGIEnvironment

from releases.standin.apple.api import AppStoreConnect
from releases.standin.play.api import GooglePlay
from releases.standin.wire import Refuse, Reply, Request


class StandIn:
    def __init__(self, folder: Path) -> None:
        """Uploads are kept in the folder until they are whole."""
        self.lock = threading.RLock()  # Hold it to act as a person or a reviewer.
        self.apple = AppStoreConnect(folder, self.lock)
        self.play = GooglePlay(folder, self.lock)
        self.observers: list[Callable[[Request, Reply], None]] = []

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request.of(environ)
        store = self.apple if request.path.startswith(("/v1/", "/parts/")) else self.play
        reply = Reply(status=0)  # What observers see of a reply that is lost.
        try:
            reply = store.answer(request)
        except Refuse as refusal:
            reply = refusal.reply
        finally:
            for observer in self.observers:
                observer(request, reply)
        while request.stream.read(1 << 20):  # A refused file is still on its way.
            pass
        body = b"" if reply.document is None else json.dumps(reply.document).encode()
        headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        status = f"{reply.status} {HTTPStatus(reply.status).phrase}"
        start_response(status, [*(headers | reply.headers).items()])
        return [body]

    def next_day(self) -> None:
        """Daily quotas start again, and phased releases move on."""
        with self.lock:
            for ios_app in self.apple.apps.values():
                ios_app.next_day()
            for android_app in self.play.apps.values():
                android_app.next_day()
