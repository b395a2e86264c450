"""A worker's row. While it is fresh, all of the worker's leases stand."""

import os
import secrets
import socket
from collections.abc import Sequence
from time import monotonic

from django.db.models.functions import Now

from jobs import conf
from jobs.declare import registry
from jobs.models import Worker
from jobs.worker.board import RENEWED, SHORTEST_LEASE, Board


def new_name() -> str:
    return f"{socket.gethostname()[:24]}-{secrets.token_hex(4)}"


def interval(board: Board) -> float:
    return min(2.0, (board.header[SHORTEST_LEASE] or 1) / 6)


def renew(name: str, board: Board, **news: object) -> bool:
    """Renew a worker's leases. False if it has no row."""
    asked = monotonic()
    if not Worker.objects.filter(name=name).update(seen_at=Now(), **news):
        return False
    board.header[RENEWED] = asked
    return True


def register(name: str, board: Board, queues: Sequence[str], threads: int) -> None:
    asked = monotonic()
    Worker.objects.create(
        name=name,
        host=socket.gethostname(),
        pid=os.getpid(),
        threads=threads,
        queues=list(queues),
        handlers=sorted(registry.handlers),
        version=str(conf.setting("VERSION")),
        fingerprint=registry.fingerprint(),
    )
    board.header[RENEWED] = asked
