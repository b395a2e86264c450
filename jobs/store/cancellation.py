"""Cancelling. A job that a worker holds is cancelled only once that worker has let go of it."""

from collections.abc import Collection

from jobs import db
from jobs.models import Cancellation
from jobs.run.outcomes import Outcome
from jobs.states import Event, State
from jobs.store import outbox, transitions, waits

_REQUEST = """
INSERT INTO jobs_cancellation (job_id, by, reason)
SELECT id, %(by)s, %(reason)s FROM jobs_job
WHERE id = ANY(%(ids)s::bigint[]) AND finished_at IS NULL ORDER BY id
ON CONFLICT DO NOTHING RETURNING job_id
"""
_REQUESTED = (
    "SELECT job_id, by, reason FROM jobs_cancellation WHERE job_id = ANY(%(ids)s::bigint[])"
)
_FORGET = """
DELETE FROM jobs_cancellation
WHERE job_id = ANY(%(ids)s::bigint[])
  AND NOT EXISTS (SELECT FROM jobs_job WHERE id = job_id AND finished_at IS NULL)
"""
_UNSTARTED = "SELECT id FROM jobs_job WHERE id = ANY(%(ids)s::bigint[]) AND state <> 'unconfirmed'"


def request(job_ids: Collection[int], *, by: str, reason: str) -> int:
    """Cancel unfinished jobs, at once unless they are running. Returns how many were unfinished."""
    with db.atomic():
        asked = db.query(_REQUEST, ids=db.numbers(job_ids), by=by, reason=reason)
        honour(job_ids)
    return len(asked)


def honour(job_ids: Collection[int]) -> bool:
    """Cancel those with a request that no worker holds. True if a waiting job needs `advance`."""
    requests = {row[0]: row for row in db.query(_REQUESTED, ids=db.numbers(job_ids))}
    if not requests:
        return False
    outcomes = [_cancelled(*requests[job_id]) for job_id in _take_out(requests)]
    needs_advance = transitions.write(outcomes)
    db.query(_FORGET, ids=db.numbers(requests))
    return needs_advance


def cancel_unstarted(
    job_ids: Collection[int], *, reason: str, by: str = "", cause_id: int | None = None
) -> int:
    """Cancel those that are not running and have no effect to confirm. Returns how many."""
    with db.atomic():
        unstarted = [job_id for (job_id,) in db.query(_UNSTARTED, ids=db.numbers(job_ids))]
        held = _take_out(unstarted)
        transitions.write([_cancelled(job_id, by, reason, cause_id) for job_id in held])
    return len(held)


def sweep() -> None:
    """Honour requests that crossed with a hand-back, and forget those whose job finished first."""
    if requested := list(Cancellation.objects.values_list("pk", flat=True)[:10_000]):
        with db.transaction():
            honour(requested)


def _take_out(job_ids: Collection[int]) -> list[int]:
    # In the order that jobs move, so that one released just now is found in the outbox.
    return waits.take_out(job_ids) + outbox.take_out(job_ids)


def _cancelled(job_id: int, by: str, reason: str, cause_id: int | None = None) -> Outcome:
    return Outcome(
        job_id, State.CANCELLED, Event.CANCELLED, reason, by=by, cause_id=cause_id, has_run=False
    )
