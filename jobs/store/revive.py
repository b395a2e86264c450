"""Retrying finished jobs, and hurrying scheduled ones."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import NamedTuple

from django.db import IntegrityError
from django.db.models import F
from django.db.models.functions import Now

from jobs import bell, db
from jobs.errors import NotPossible
from jobs.models import Cancellation, Flow, Job
from jobs.run.outcomes import Outcome
from jobs.states import Event, State
from jobs.store import keys, outbox, transitions, waits

_STOPPED = (State.FAILED, State.CANCELLED)

# A job with jobs before it waits for them again, which it may find to be done.
_REVIVE = """
WITH job AS (
    UPDATE jobs_job SET forgiven = attempts, expires_at = NULL
    WHERE id = ANY(%(ids)s::bigint[]) RETURNING id, on_failure
), closed AS (
    UPDATE jobs_attempt SET is_open = false WHERE job_id = ANY(%(ids)s::bigint[]) AND is_open
)
INSERT INTO jobs_wait (job_id, fails_fast)
SELECT id, on_failure <> 'run' FROM job WHERE on_failure <> '' RETURNING job_id
"""


class Stopped(NamedTuple):
    """What reviving needs to know of a failed or cancelled job."""

    id: int
    handler: str
    key: str
    queue: str
    flow_id: int | None
    has_run: bool
    due_in: timedelta


def retry(job_ids: Collection[int], *, by: str, delays: Mapping[int, float]) -> int:
    """Revive failed and cancelled jobs, and those that ended because of them.

    Returns how many of the given jobs were revived. One whose key another job now holds is not.
    """
    with db.atomic():
        revived = _revive(job_ids, by, delays)
        count = len(revived)
        while revived:
            effects = Job.objects.filter(cause_id__in=revived).values_list("pk", flat=True)
            revived = _revive(list(effects), by, delays)
    return count


def hurry(job_ids: Collection[int], *, by: str) -> int:
    """Make scheduled jobs due now. Returns how many were waiting for their time."""
    with db.atomic():
        later = Job.objects.filter(pk__in=job_ids, due_at__gt=Now())
        held = outbox.take_out(list(later.values_list("pk", flat=True)))
        rows = Job.objects.filter(pk__in=held).values_list("pk", "state", F("confirm_by") - Now())
        outcomes = [
            Outcome(job_id, state, Event.HURRIED, delay=0, has_run=False, confirm_in=_seconds(left))
            for job_id, state, left in rows
        ]
        transitions.write(outcomes, by)
    return len(held)


def _revive(job_ids: Collection[int], by: str, delays: Mapping[int, float]) -> list[int]:
    stopped = Job.objects.filter(pk__in=job_ids, state__in=_STOPPED).order_by("pk")
    columns = ("pk", "handler", "key", "queue", "flow_id", "has_run", F("due_at") - Now())
    found = list(map(Stopped._make, stopped.select_for_update().values_list(*columns)))
    keyless = _retake_keys([job for job in found if job.key])
    jobs = [job for job in found if job.id not in keyless]
    if not jobs:
        return []
    ids = [job.id for job in jobs]
    reopen_flows({job.flow_id for job in jobs if job.flow_id})
    Cancellation.objects.filter(pk__in=ids).delete()
    waiting = {job_id for (job_id,) in db.query(_REVIVE, ids=db.numbers(ids))}
    transitions.write(
        [
            Outcome(
                job.id,
                State.WAITING if job.id in waiting else State.PENDING,
                Event.RETRIED,
                error="",
                # A job that never ran still waits for the time that it was scheduled for.
                delay=max(delays.get(job.id, 0), 0 if job.has_run else job.due_in.total_seconds()),
                crashed=False,
                has_run=False,
            )
            for job in jobs
        ],
        by,
    )
    waits.notice_revival(ids)
    bell.ring_on_commit({job.queue for job in jobs})
    return ids


def _retake_keys(jobs: list[Stopped]) -> set[int]:
    """Returns the jobs that cannot have their keys back. Of twins, the newest gets the key."""
    by_handler: dict[str, dict[str, int]] = defaultdict(dict)
    for job in jobs:
        by_handler[job.handler][job.key] = job.id
    keyless = {job.id for job in jobs if by_handler[job.handler][job.key] != job.id}
    for name, wanted in by_handler.items():
        keyless |= keys.retake(name, wanted)
    return keyless


def reopen_flows(flow_ids: set[int]) -> None:
    """Undo the cancellation of these flows, or their revived jobs would be cancelled again."""
    try:
        with db.atomic():
            Flow.objects.filter(pk__in=flow_ids, cancelled_at__isnull=False).update(
                cancelled_at=None
            )
    except IntegrityError:
        raise NotPossible(
            "A cancelled flow cannot resume, because a newer flow has taken its key."
        ) from None


def _seconds(duration: timedelta | None) -> float | None:
    return None if duration is None else duration.total_seconds()
