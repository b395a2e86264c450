"""Debouncing: a later call replaces the arguments of a job that has not started."""

from jobs import db
from jobs.declare.options import Call
from jobs.states import Stage

# Locking the outbox or wait row keeps workers off the job until the caller commits.
_POSTPONE = f"""
WITH queued AS (SELECT FROM jobs_outbox WHERE job_id = %(id)s FOR UPDATE),
waiting AS (SELECT FROM jobs_wait WHERE job_id = %(id)s FOR UPDATE),
job AS (
    UPDATE jobs_job
    SET arguments = %(arguments)s, due_at = later, expires_at = expires_at + (later - due_at)
    FROM greatest(%(run_after)s, statement_timestamp() + make_interval(secs => %(delay)s)) AS later
    WHERE id = %(id)s AND NOT has_run AND (EXISTS (TABLE queued) OR EXISTS (TABLE waiting))
    RETURNING id, due_at
),
moved AS (
    UPDATE jobs_outbox SET due_at = job.due_at, stage = {Stage.SCHEDULED}
    FROM job WHERE job_id = job.id
)
SELECT id FROM job
"""
_IS_WAITING = "SELECT 1 FROM jobs_wait WHERE job_id = %(id)s FOR UPDATE"


def postpone(job_id: int, arguments: bytes, call: Call) -> bool:
    """Give the job new arguments and restart its delay. False if it has started."""
    # A job that is released just now leaves one table for the other. Waiting for that first lets
    # the next statement see where it went.
    db.query(_IS_WAITING, id=job_id)
    return bool(
        db.query(
            _POSTPONE,
            id=job_id,
            arguments=arguments.decode(),
            run_after=call.run_after,
            delay=call.delay,
        )
    )
