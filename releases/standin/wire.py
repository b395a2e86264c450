"""Requests, replies and bookkeeping that both halves of the stand-in share."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import IO, Any
from urllib.parse import parse_qsl
from wsgiref.types import WSGIEnvironment

PIECE = 1024 * 1024


@dataclass(slots=True)
class Request:
    method: str
    origin: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes  # Empty for a file, which is left in `stream`.
    stream: IO[bytes]

    @classmethod
    def of(cls, environ: WSGIEnvironment) -> "Request":
        headers = {
            name.removeprefix("HTTP_").lower().replace("_", "-"): value
            for name, value in environ.items()
            if name.startswith(("HTTP_", "CONTENT_"))
        }
        stream, path = environ["wsgi.input"], environ["PATH_INFO"]
        is_file = environ["REQUEST_METHOD"] == "PUT" and path.startswith(("/parts/", "/upload/"))
        query = dict(parse_qsl(environ["QUERY_STRING"], keep_blank_values=True))
        body = b"" if is_file else stream.read()
        origin = f"http://{headers['host']}"
        return cls(environ["REQUEST_METHOD"], origin, path, query, headers, body, stream)

    @property
    def json(self) -> Any:
        return json.loads(self.body or b"{}")

    @property
    def token(self) -> str:
        return self.headers.get("authorization", "").removeprefix("Bearer ")

    def copy_body(self, file: IO[bytes], limit: int) -> int:
        """Returns how many bytes came, which is fewer than promised if the client went away."""
        copied = 0
        while copied < limit and (piece := self.stream.read(min(PIECE, limit - copied))):
            copied += file.write(piece)
        return copied


@dataclass(slots=True)
class Reply:
    status: int = 200
    document: Any = None
    headers: dict[str, str] = field(default_factory=dict)


class Refuse(Exception):
    """Ends a request with this reply."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


@dataclass(eq=False, kw_only=True)
class Ledger:
    """An app's faults, and counts of what really happened to it."""

    faults: set[str]
    counts: Counter[str] = field(default_factory=Counter)
    _struck: Counter[str] = field(default_factory=Counter)

    def strikes(self, fault: str, times: int = 1, *, at: str = "") -> bool:
        """True the first few times that it is asked, if the app has the fault."""
        if fault not in self.faults or self._struck[fault + at] >= times:
            return False
        self._struck[fault + at] += 1
        return True
