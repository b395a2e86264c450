"""Flows: the jobs that belong to one piece of work."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from jobs import db
from jobs.errors import DuplicateFlow
from jobs.models import Flow
from jobs.run.job import running
from jobs.values import label

_open: ContextVar[int | None] = ContextVar("flow", default=None)


@contextmanager
def flow(name: str, *, key: str | None = None) -> Iterator[Flow]:
    """Enqueue the block's jobs together or not at all. They, and their jobs, share the flow's id.

    Raises `DuplicateFlow` if a flow of that name has the key, and was not cancelled.
    """
    name = label(name, "flow's name")
    with db.atomic():
        if key is None:
            new = Flow.objects.create(name=name)
        else:
            live = Flow.objects.filter(cancelled_at__isnull=True)
            new, is_new = live.get_or_create(name=name, key=label(key, "key"))
            if not is_new:
                raise DuplicateFlow(new)
        token = _open.set(new.pk)
        try:
            yield new
        finally:
            _open.reset(token)


def current_id() -> int | None:
    """The flow that a job enqueued here and now joins."""
    job = running.get()
    return _open.get() or (job.flow_id if job else None)
