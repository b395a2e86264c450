"""What a handler saves or reads about its own job: progress, log lines, steps and results."""

from collections.abc import Sequence
from typing import Any

import msgspec

from jobs import db
from jobs.errors import Interrupted, PermanentError
from jobs.store.waits import STATE_BEFORE

MAX_LOG_CHARACTERS = 100_000

_WRITE = f"""
WITH entry AS (
    SELECT * FROM json_to_recordset(%(entries)s)
        AS _(job_id bigint, attempt int, log text, progress jsonb)
), progressed AS (
    UPDATE jobs_job SET progress = entry.progress
    FROM entry WHERE id = job_id AND entry.progress IS NOT NULL AND finished_at IS NULL
)
INSERT INTO jobs_log (job_id, attempt, text)
SELECT job_id, attempt, right(log, {MAX_LOG_CHARACTERS}) FROM entry WHERE log <> ''
ON CONFLICT (job_id, attempt) DO UPDATE
SET text = right(jobs_log.text || excluded.text, {MAX_LOG_CHARACTERS})
"""

_SAVE_STEP = """
INSERT INTO jobs_step (job_id, name, result)
SELECT %(job_id)s::bigint, %(name)s::text, %(result)s::jsonb FROM jobs_lease
WHERE id = %(lease_id)s AND %(job_id)s = ANY(job_ids)
ON CONFLICT (job_id, name) DO UPDATE SET result = jobs_step.result
RETURNING result::text
"""

_STEPS = "SELECT name, result::text FROM jobs_step WHERE job_id = %(id)s"
_FORGET_STEPS = """
DELETE FROM jobs_step WHERE job_id = %(id)s AND (name = ANY(%(names)s::text[])) IS NOT FALSE
"""

# The second column names a job that succeeded, but whose result was pruned before this one came.
_RESULTS = f"""
SELECT coalesce(json_agg(job.result ORDER BY position), '[]')::text,
       min(CASE WHEN job.id IS NULL AND {STATE_BEFORE} = 'succeeded' THEN after_id END)
FROM jobs_dependency LEFT JOIN LATERAL (
    SELECT id, result FROM jobs_job WHERE id = after_id AND state = 'succeeded' OFFSET 0
) AS job ON true
WHERE job_id = %(id)s
"""

_FAILURES = f"""
SELECT after_id, coalesce((SELECT error FROM jobs_job WHERE id = after_id), 'It no longer exists.')
FROM jobs_dependency WHERE job_id = %(id)s AND {STATE_BEFORE} <> 'succeeded' ORDER BY position
"""


class Entry(msgspec.Struct):
    """New log lines and progress, on their way to the database."""

    job_id: int
    attempt: int
    log: str
    progress: dict[str, Any] | None


def write(entries: Sequence[Entry]) -> None:
    if entries:
        db.tuned_query(_WRITE, entries=msgspec.json.encode(entries).decode())


def arguments(job_id: int) -> str:
    return str(db.query("SELECT arguments::text FROM jobs_job WHERE id = %(id)s", id=job_id)[0][0])


def steps(job_id: int) -> dict[str, Any]:
    return {name: msgspec.json.decode(result) for name, result in db.query(_STEPS, id=job_id)}


def save_step(job_id: int, lease_id: int, name: str, result: str) -> Any:
    """Returns the result as a later attempt would read it."""
    saved = db.hot_query(_SAVE_STEP, job_id=job_id, lease_id=lease_id, name=name, result=result)
    if not saved:
        raise Interrupted("This worker no longer holds the job.")
    return msgspec.json.decode(saved[0][0])


def forget_steps(job_id: int, names: Sequence[str]) -> None:
    db.query(_FORGET_STEPS, id=job_id, names=list(names) or None)


def results_before(job_id: int) -> list[Any]:
    ((results, pruned),) = db.query(_RESULTS, id=job_id)
    if pruned:
        raise PermanentError(
            f"The result of job {pruned}, which this job came after, was pruned. Read what that job"
            ' did from your own tables, or raise JOBS["KEEP_FINISHED"].'
        )
    return list(msgspec.json.decode(results))


def failures_before(job_id: int) -> dict[int, str]:
    return dict(db.query(_FAILURES, id=job_id))
