"""Moving in: the store's history from before the source existed."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

import jobs
from webhooks import queues
from webhooks.ledger.projection import Cause
from webhooks.models import Cursor, Origin, Source
from webhooks.reconciling import history


@transaction.atomic
def start(source: Source, since: datetime | None = None, *, notify: bool = False) -> None:
    """Enqueue a read of the history from `since`, or from as far back as the store reaches.

    Each backfill has a cursor of its own, so that two at once cannot move each other's.
    """
    now = timezone.now()
    for environment in source.environments:
        oldest = now - history.reach(source, environment)
        first = max(since or oldest, oldest)
        cursor = source.cursors.create(
            environment=environment, origin=Origin.BACKFILL, read_until=first
        )
        at_store = backfill.using(group=queues.group(source, environment))
        at_store.enqueue(source.pk, cursor.pk, since=first, until=now, notify=notify)


@jobs.handler(name="webhooks.backfill", queue=queues.STORES, max_attempts=5)
def backfill(
    source_id: int, cursor_id: int, *, since: datetime, until: datetime, notify: bool
) -> dict[str, int] | jobs.NothingToDo:
    """Read one environment's history, then delete the cursors that this has made needless."""
    source = Source.objects.reconcilable().filter(pk=source_id).first()
    if source is None:
        return queues.NOT_RECONCILABLE
    cursor = source.cursors.filter(pk=cursor_id).first()
    if cursor is None:
        return jobs.NothingToDo("A backfill has read all of this already.")
    found = history.read(cursor, until, Cause(Origin.BACKFILL, notify))
    _covered_by(cursor, since, until).delete()
    return {"found": found}


def _covered_by(cursor: Cursor, since: datetime, until: datetime) -> QuerySet[Cursor]:
    """This cursor, and those of earlier backfills that would read nothing older."""
    source, environment = cursor.source, cursor.environment
    earlier = source.cursors.filter(
        environment=environment, origin=Origin.BACKFILL, pk__lte=cursor.pk
    )
    is_everything = since <= until - history.reach(source, environment)
    return earlier if is_everything else earlier.filter(read_until__gte=since)
