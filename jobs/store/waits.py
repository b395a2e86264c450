"""Jobs that wait for other jobs.

A waiting job watches one unfinished job before it. When that one ends, or any fails, its `Wait`
row is marked, and `advance` then releases it, ends it or picks the next job to watch. A new row
starts out marked, so the enqueueing transaction locks nobody and may stay open as long as it likes.
"""

from collections.abc import Collection, Sequence

from jobs import db
from jobs.errors import InvalidArguments
from jobs.states import OnFailure

# The state of `dependency.after_id`, which a key remembers for a job that was pruned.
STATE_BEFORE = """coalesce(
    (SELECT state FROM jobs_job WHERE id = after_id),
    (SELECT pruned_state FROM jobs_key WHERE job_id = after_id AND NOT pruned_state = '' LIMIT 1),
    'deleted')"""

_MISSING = f"""
SELECT after_id FROM unnest(%(after)s::bigint[]) AS after_id
WHERE {STATE_BEFORE} = 'deleted' LIMIT 1
"""

_ADD = """
INSERT INTO jobs_dependency (job_id, position, after_id)
SELECT job_id, position, after_id
FROM unnest(%(ids)s::bigint[]) AS job_id,
     unnest(%(after)s::bigint[]) WITH ORDINALITY AS before(after_id, position);
INSERT INTO jobs_wait (job_id, fails_fast) SELECT unnest(%(ids)s::bigint[]), %(fails_fast)s
"""

# The range test lets a batch that nobody waits for pay for one probe, not one per job.
_MARK_WATCHERS = """
UPDATE jobs_wait SET blocker_id = NULL
WHERE job_id = ANY(ARRAY(
    SELECT job_id FROM jobs_wait
    WHERE blocker_id = ANY(%(ids)s::bigint[])
      AND EXISTS (SELECT FROM jobs_wait WHERE blocker_id BETWEEN %(low)s AND %(high)s)
    ORDER BY job_id FOR UPDATE
)) RETURNING 1
"""

_MARK_DEPENDENTS = """
UPDATE jobs_wait SET blocker_id = NULL, position = NULL
WHERE job_id = ANY(ARRAY(
    SELECT job_id FROM jobs_wait
    WHERE job_id = ANY(ARRAY(
        SELECT DISTINCT job_id FROM jobs_dependency WHERE after_id = ANY(%(ids)s::bigint[])
    )) AND (fails_fast OR %(all)s)
    ORDER BY job_id FOR UPDATE
)) RETURNING 1
"""

_SWEEP = """
WITH page AS (
    SELECT job_id, blocker_id FROM jobs_wait WHERE job_id > %(after)s ORDER BY job_id LIMIT 2000
), marked AS (
    UPDATE jobs_wait SET blocker_id = NULL, position = NULL WHERE job_id = ANY(ARRAY(
        SELECT job_id FROM jobs_wait WHERE job_id = ANY(ARRAY(
            SELECT job_id FROM page WHERE blocker_id IS NOT NULL
               AND (SELECT finished_at IS NULL FROM jobs_job WHERE id = blocker_id) IS NOT TRUE
        )) FOR UPDATE SKIP LOCKED
    ))
)
SELECT CASE WHEN count(*) = 2000 THEN max(job_id) ELSE 0 END FROM page
"""

_TAKE_OUT = "DELETE FROM jobs_wait WHERE job_id = ANY(%(ids)s::bigint[]) RETURNING job_id"


def require_jobs(after: Sequence[int]) -> None:
    for (job_id,) in db.query(_MISSING, after=db.numbers(after)):
        raise InvalidArguments(f"after= names job {job_id}, which does not exist or was pruned.")


def add(job_ids: Sequence[int], after: Sequence[int], on_failure: str) -> None:
    fails_fast = on_failure != OnFailure.RUN
    db.query(_ADD, ids=db.numbers(job_ids), after=db.numbers(after), fails_fast=fails_fast)


def notice_ends(ended: Collection[int], badly: Collection[int]) -> bool:
    """Mark those who wait for these jobs, whose rows the caller has just written. True if any."""
    if not ended:
        return False
    marked = db.query(_MARK_WATCHERS, ids=db.numbers(ended), low=min(ended), high=max(ended))
    if badly:
        marked += db.query(_MARK_DEPENDENTS, ids=db.numbers(badly), all=False)
    return bool(marked)


def notice_revival(job_ids: Collection[int]) -> None:
    """Jobs that had counted these as done must wait for them again."""
    db.query(_MARK_DEPENDENTS, ids=db.numbers(job_ids), all=True)


def take_out(job_ids: Collection[int]) -> list[int]:
    """Stop jobs from waiting. The caller now holds those that still were."""
    return [job_id for (job_id,) in db.query(_TAKE_OUT, ids=db.numbers(job_ids))]


def sweep(after: int) -> int:
    """Mark a page of waits whose watched job ended without seeing them, as in an older snapshot.

    Returns the job id to go on from, which is 0 after the last page.
    """
    return int(db.tuned_query(_SWEEP, after=after)[0][0])
