"""In and out of the outbox. Its rows always derive from the jobs' own, by the statement `ADD`."""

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
