"""The host's job handlers, and which events and changes each one hears of."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ImproperlyConfigured

if TYPE_CHECKING:
    import jobs
    from webhooks.models import Change, Notification, Source


@dataclass(frozen=True, slots=True)
class _Listener:
    handler: jobs.Handler[..., Any]
    source: str
    kind: str
    patterns: tuple[str, ...]
    sandbox: bool

    def hears(self, source: Source, environment: str, *names: str) -> bool:
        return (
            fnmatchcase(source.slug, self.source)
            and self.kind in ("", source.kind)
            and (environment != "Sandbox" or self.sandbox or source.sandbox_grants_access)
            and any(fnmatchcase(name, pattern) for name in names for pattern in self.patterns)
        )


_of_events: list[_Listener] = []
_of_changes: list[_Listener] = []


def subscribe(
    handler: jobs.Handler[..., Any],
    *,
    source: str = "*",
    kind: str = "",
    types: Iterable[str] = ("*",),
    sandbox: bool = False,
) -> None:
    """Enqueue `handler(notification_id=...)` once for each matching event.

    `source` and `types` are glob patterns. A type matches as "type" or as "type.subtype".
    """
    from webhooks.models import Kind

    _check(handler, "kind", [kind] if kind else [], Kind.values)
    _of_events.append(_Listener(handler, source, kind, _several(types), sandbox))


def subscribe_to_changes(
    handler: jobs.Handler[..., Any],
    *,
    source: str = "*",
    kinds: Iterable[str] = (),
    sandbox: bool = False,
) -> None:
    """Enqueue `handler(change_id=...)` in the transaction that records each real change."""
    from webhooks.models import ChangeKind

    kinds = _several(kinds)
    _check(handler, "kind of change", kinds, ChangeKind.values)
    _of_changes.append(_Listener(handler, source, "", kinds or ("*",), sandbox))


def for_event(notification: Notification) -> dict[str, jobs.Handler[..., Any]]:
    """The handlers that subscribed to this event, by name."""
    about = notification.source, notification.environment, notification.type, notification.label
    return {each.handler.name: each.handler for each in _of_events if each.hears(*about)}


def announce_change(source: Source, change: Change) -> None:
    """Enqueue each handler that subscribed to this change, once however often it did."""
    about = source, change.subscription.environment, change.kind
    handlers = {each.handler.name: each.handler for each in _of_changes if each.hears(*about)}
    for handler in handlers.values():
        handler.enqueue(change_id=change.pk)


def _several(values: Iterable[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)


def _check(handler: object, what: str, given: Sequence[str], known: Sequence[str]) -> None:
    if not hasattr(handler, "enqueue"):
        raise ImproperlyConfigured(f"{handler!r} is not a job handler. Add @jobs.handler to it.")
    for value in given:
        if value not in known:
            raise ImproperlyConfigured(f"{value!r} is no {what}. Choose from {', '.join(known)}.")
