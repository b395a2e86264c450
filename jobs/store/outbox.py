"""Putting jobs in the outbox. Its rows always derive from the jobs' own, by this one statement."""

from collections.abc import Collection

from jobs import bell, db
from jobs.states import Stage

# After this many crashes in a row a job runs alone, so that the next one shows who is to blame.
CRASHES_BEFORE_SOLO = 2

# Reads a relation named `job`.
ADD = f"""
INSERT INTO jobs_outbox (job_id, queue, "group", handler, rank, due_at, stage)
SELECT id, queue, "group", handler, -priority, due_at,
       CASE WHEN due_at > statement_timestamp() THEN {Stage.SCHEDULED}
            WHEN crashes >= {CRASHES_BEFORE_SOLO} THEN {Stage.SUSPECT}
            ELSE {Stage.READY} END
FROM job WHERE state IN ('pending', 'unconfirmed')
"""

_PUT_BACK = f"""
WITH job AS (SELECT * FROM jobs_job WHERE id = ANY(%(ids)s::bigint[])) {ADD} RETURNING queue
"""

_TAKE_OUT = """
DELETE FROM jobs_outbox WHERE job_id = ANY(%(ids)s::bigint[]) RETURNING job_id
"""

_PROMOTE = f"""
UPDATE jobs_outbox SET stage = {Stage.READY}
WHERE job_id = ANY(ARRAY(
    SELECT job_id FROM jobs_outbox
    WHERE queue = %(queue)s AND stage = {Stage.SCHEDULED} AND due_at <= statement_timestamp()
    ORDER BY due_at LIMIT 5000 FOR UPDATE SKIP LOCKED
))
"""

# The lock on the pause makes `resume` wait for this, and then see the rows that it parked.
_PARK = f"""
UPDATE jobs_outbox SET stage = {Stage.PARKED}
WHERE job_id = ANY(ARRAY(
    SELECT job_id FROM jobs_outbox WHERE stage = {Stage.READY} AND job_id = ANY(ARRAY(
        SELECT job_id FROM unnest(%(queues)s::text[]) AS name, LATERAL (
            SELECT job_id, handler FROM jobs_outbox WHERE queue = name AND stage = {Stage.READY}
            ORDER BY "group", rank, due_at LIMIT 5000
        ) AS front
        WHERE handler = ANY(ARRAY(SELECT handler FROM jobs_pause FOR SHARE SKIP LOCKED))
    )) FOR UPDATE SKIP LOCKED
)) AND EXISTS (SELECT FROM jobs_pause WHERE handler <> '')
RETURNING 1
"""

_UNPARK = f"""
UPDATE jobs_outbox SET stage = {Stage.READY}
WHERE queue = ANY(ARRAY(SELECT name FROM jobs_queue)) AND stage = {Stage.PARKED}
  AND handler = ANY(%(handlers)s)
"""


def put_back(job_ids: Collection[int]) -> None:
    """Return jobs that the caller holds. Each keeps its place in the queue."""
    if job_ids:
        bell.ring_on_commit({queue for (queue,) in db.query(_PUT_BACK, ids=db.numbers(job_ids))})


def take_out(job_ids: Collection[int]) -> list[int]:
    """Remove jobs from the outbox. The caller now holds those that were still there."""
    return [job_id for (job_id,) in db.query(_TAKE_OUT, ids=db.numbers(job_ids))]


def promote(queue: str) -> None:
    """Make scheduled jobs claimable now that they are due."""
    db.tuned_query(_PROMOTE, queue=queue)


def park(queues: Collection[str]) -> bool:
    """Move paused handlers' jobs aside, or each claim would walk them. True if there were many."""
    return len(db.tuned_query(_PARK, queues=list(queues))) > 1000


def unpark(handlers: Collection[str]) -> None:
    db.query(_UNPARK, handlers=list(handlers))
