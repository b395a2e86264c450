"""Moving flows along: each marked wait is released, ended or given another job to watch."""

from typing import NamedTuple

from jobs import bell, db
from jobs.models import Dependency, Job
from jobs.run.outcomes import Outcome
from jobs.states import UNFINISHED, OnFailure, State
from jobs.store import cancellation, outbox, transitions, waits
from jobs.store.waits import STATE_BEFORE

BATCH = 2000

_MARKED = (
    f"SELECT job_id FROM jobs_wait WHERE blocker_id IS NULL LIMIT {BATCH} FOR UPDATE SKIP LOCKED"
)

# Watching the last unfinished job, and resuming the scan there, reads each dependency about once.
_OBSTACLES = f"""
SELECT wait.job_id, obstacle.*
FROM jobs_wait wait LEFT JOIN LATERAL (
    (SELECT after_id, position, state
     FROM jobs_dependency, LATERAL (SELECT {STATE_BEFORE} OFFSET 0) AS before(state)
     WHERE job_id = wait.job_id AND wait.fails_fast AND wait.position IS NULL
       AND state IN ('failed', 'deleted', 'cancelled')
     ORDER BY state DESC, position LIMIT 1)
    UNION ALL
    (SELECT after_id, position, state
     FROM jobs_dependency, LATERAL (SELECT {STATE_BEFORE} OFFSET 0) AS before(state)
     WHERE job_id = wait.job_id AND position <= coalesce(wait.position, 2147483647)
       AND state <> 'succeeded'
       AND (wait.fails_fast OR state IN ('pending', 'waiting', 'unconfirmed'))
     ORDER BY position DESC LIMIT 1)
    LIMIT 1
) AS obstacle ON true
WHERE wait.job_id = ANY(%(ids)s::bigint[])
"""

# With this lock, whoever changes the obstacle next is sure to see what is written here.
_PIN = """
SELECT id, (SELECT state FROM jobs_job WHERE id = wanted.id FOR SHARE SKIP LOCKED),
       EXISTS (SELECT FROM jobs_job WHERE id = wanted.id)
FROM unnest(%(ids)s::bigint[]) AS wanted(id)
"""

_WATCH = """
UPDATE jobs_wait SET blocker_id = found.after_id, position = found.position
FROM unnest(%(ids)s::bigint[], %(blockers)s::bigint[], %(positions)s::int[])
     AS found(job_id, after_id, position)
WHERE jobs_wait.job_id = found.job_id AND jobs_wait.job_id = ANY(%(ids)s::bigint[])
"""

_RELEASE = f"""
WITH job AS (
    UPDATE jobs_job SET state = 'pending', due_at = greatest(due_at, statement_timestamp())
    WHERE id = ANY(%(ids)s::bigint[]) RETURNING *
) {outbox.ADD} RETURNING queue
"""


class Obstacle(NamedTuple):
    """What keeps `job_id` from running: an unfinished job, or one that ended badly."""

    job_id: int
    after_id: int
    position: int
    state: str


class Advanced(NamedTuple):
    # The queues that gained jobs.
    queues: set[str]
    has_more: bool = False
    # A wait is still marked, because another transaction is changing the job before it.
    is_held_up: bool = False


def advance(*, force: bool = False) -> Advanced:
    """Deal with some marked waits.

    With `force`, a whole batch that is held up watches its obstacles all the same, so that the
    waits behind it get their turn. Should an obstacle end without seeing them, the sweep finds it.
    """
    queues: set[str] = set()
    with db.transaction():
        marked = [job_id for (job_id,) in db.query(_MARKED)]
        if not marked:
            return Advanced(queues)
        found = list(map(Obstacle._make, db.query(_OBSTACLES, ids=db.numbers(marked))))
        if free := [one.job_id for one in found if one.after_id is None]:
            queues = {
                queue for (queue,) in db.query(_RELEASE, ids=db.numbers(waits.take_out(free)))
            }
            bell.ring_on_commit(queues)
        pinned = _pin([one for one in found if one.after_id is not None])
        is_jammed = force and len(marked) == BATCH and not (free or pinned)
        if watched := found if is_jammed else [one for one in pinned if one.state in UNFINISHED]:
            ids, blockers, positions, _ = zip(*watched, strict=True)
            db.query(
                _WATCH,
                ids=db.numbers(ids),
                blockers=db.numbers(blockers),
                positions=db.numbers(positions),
            )
        if causes := {one.job_id: one for one in pinned if one.state not in UNFINISHED}:
            _end([causes[job_id] for job_id in waits.take_out(causes)])
    moved = len(free) + len(watched) + len(causes)
    return Advanced(queues, bool(causes or (moved and len(marked) == BATCH)), moved < len(marked))


def _pin(obstacles: list[Obstacle]) -> list[Obstacle]:
    """Those that still stand as they were seen. The other waits stay marked for another look."""
    if not obstacles:
        return []
    rows = db.query(_PIN, ids=db.numbers({one.after_id for one in obstacles}))
    states = {job_id: state for job_id, state, exists in rows if exists}
    gone = [one for one in obstacles if one.after_id not in states and one.state not in UNFINISHED]
    return gone + [one for one in obstacles if states.get(one.after_id) == one.state]


def _end(causes: list[Obstacle]) -> None:
    """End jobs that can never run now, naming the job that is to blame."""
    blamed = Job.objects.in_bulk({one.after_id for one in causes})
    outcomes = []
    for job_id, after_id, _, state in causes:
        cause = blamed.get(after_id)
        name = f"job {after_id} ({cause.handler})" if cause else f"job {after_id}"
        if state == State.FAILED and cause:
            # In a chain, each job names the one before it and quotes the error that began it all.
            first_error = cause.error.split(": ", 1)[-1] if cause.cause_id else cause.error
            error = f"It waited for {name}, which failed: {first_error}"
        else:
            error = (
                f"It waited for {name}, which {'failed' if state == 'failed' else 'was ' + state}."
            )
        ending = State.CANCELLED if state == State.CANCELLED else State.FAILED
        outcomes.append(Outcome(job_id, ending, error=error, cause_id=after_id, has_run=False))
    transitions.write(outcomes)
    strict = Job.objects.filter(pk__in=[one.job_id for one in causes], on_failure=OnFailure.CANCEL)
    for job_id, cause_id in strict.values_list("pk", "cause_id"):
        siblings = Dependency.objects.filter(job_id=job_id).values_list("after_id", flat=True)
        reason = f"Job {job_id} no longer needs it, as job {cause_id} did not succeed."
        cancellation.cancel_unstarted(list(siblings), reason=reason, cause_id=cause_id)
