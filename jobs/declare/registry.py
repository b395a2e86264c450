"""Everything that this process's code has declared."""

import difflib
import hashlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from jobs.errors import UnknownHandler

if TYPE_CHECKING:
    from jobs.declare.handlers import Handler
    from jobs.declare.queues import Policy
    from jobs.declare.schedules import Timetable

# By name and by former name.
handlers: dict[str, "Handler[..., Any]"] = {}
queues: dict[str, "Policy"] = {}
schedules: dict[str, "Timetable"] = {}
# Found while declaring, and reported by the system checks.
conflicts: list[str] = []


def find_handler(name: str) -> "Handler[..., Any]":
    if name in handlers:
        return handlers[name]
    raise UnknownHandler(
        f"No handler is registered as {name!r}. {advice(name, handlers, 'Is its app installed?')}"
    )


def queue_names() -> list[str]:
    return sorted({"default", *queues})


def advice(name: str, known: Iterable[str], otherwise: str) -> str:
    close = difflib.get_close_matches(name, list(known), n=1)
    return f"Did you mean {close[0]!r}?" if close else otherwise


def fingerprint() -> str:
    """Equal in two processes if they declare the same options, policies and schedules."""
    declared = (
        [(name, handlers[name].options) for name in sorted(handlers)],
        sorted(queues.items()),
        sorted(schedules.items()),
    )
    return hashlib.sha256(repr(declared).encode()).hexdigest()[:12]
