"""Three queues, so that a slow store or old system never delays a notification."""

import time
from typing import Any

import jobs
from jobs.models import Job
from webhooks.models import Environment, Source

NOTIFICATIONS = "webhooks"
STORES = "webhooks-stores"
FORWARDING = "webhooks-forwarding"
TURN_SECONDS = 10  # How long a long read of a store runs before other apps get a turn.
NOT_RECONCILABLE = jobs.NothingToDo("The source is inactive or has no credentials.")

jobs.queue(NOTIFICATIONS)
jobs.queue(STORES, group_concurrency=8)
jobs.queue(FORWARDING, concurrency=8)


class Turn:
    """A job's time at the store. The next turn knows only what this one saved."""

    def __init__(self) -> None:
        self._ends_at = time.monotonic() + TURN_SECONDS

    def end_if_over(self) -> None:
        """Raises `RetryLater`, so the job goes to the back and spends no attempt."""
        if time.monotonic() >= self._ends_at:
            raise jobs.RetryLater(0, "Giving other apps a turn.")


def group(source: Source, environment: str = Environment.PRODUCTION) -> str:
    """Apps are served in turn, and a 429 holds back the jobs of the app that drew it."""
    return f"{source.slug}:{environment}"


def start(
    handler: "jobs.Handler[..., Any]", source: Source, environment: str, *args: Any, **extra: Any
) -> Job:
    """Enqueue a read of a store, unless the same read, `extra` aside, is under way.

    It replaces a failed one, so an app with bad credentials has one failed job and not a pile.
    """
    key = ":".join(map(str, (source.pk, environment, *args)))
    once = handler.using(key=key, group=group(source, environment))
    job = once.enqueue(source.pk, environment, *args, **extra)
    Job.objects.filter(handler=handler.name, key=key, state="failed").delete()
    return job
