"""Recording what became of claimed jobs."""

from collections.abc import Sequence

from jobs import db
from jobs.run.job import RunningJob
from jobs.run.outcomes import Report
from jobs.states import FINAL
from jobs.store import cancellation, journal, leases, outbox, transitions, waits
from jobs.store.claim import Claimant

# Plain successes only. Every other outcome goes through `transitions`, which costs more per job.
_SUCCEED = """
UPDATE jobs_job
SET state = 'succeeded', finished_at = statement_timestamp(), attempts = attempts + 1,
    has_run = true, result = nullif(done.result, 'null'), error = '', note = '',
    run_time = done.microseconds * interval '1 microsecond', worker = %(worker)s
FROM ROWS FROM (unnest(%(ids)s::bigint[]), unnest(%(microseconds)s::bigint[]),
                jsonb_array_elements(%(results)s)) AS done(id, microseconds, result)
WHERE jobs_job.id = done.id
"""


def settle(claimant: Claimant, reports: Sequence[Report]) -> bool:
    """Record the jobs that these reports' leases still hold, and drop the rest.

    Returns whether a waiting job now needs `advance`.
    """
    with db.transaction():
        return write_held(
            claimant, reports, leases.release(reports, claimant.queue, claimant.policy)
        )


def write_held(claimant: Claimant, reports: Sequence[Report], held: set[int]) -> bool:
    """The second half of `settle`, for the jobs that the caller took out of their leases."""
    succeeded = [job for report in reports for job in report.succeeded if job.id in held]
    outcomes = [one for report in reports for one in report.outcomes if one.job_id in held]
    unstarted = [job_id for report in reports for job_id in report.unstarted if job_id in held]
    journal.write([entry for report in reports for entry in report.entries if entry.job_id in held])
    needs_advance = _succeed(succeeded, claimant.worker)
    needs_advance |= transitions.write(outcomes, by=claimant.worker)
    outbox.put_back(unstarted)
    if requeued := unstarted + [one.job_id for one in outcomes if one.state not in FINAL]:
        needs_advance |= cancellation.honour(requeued)
    return needs_advance


def _succeed(jobs: Sequence[RunningJob], worker: str) -> bool:
    if not jobs:
        return False
    ids = [job.id for job in jobs]
    results = [job.result for job in jobs]
    db.query(
        _SUCCEED,
        ids=db.numbers(ids),
        microseconds=db.numbers([int(job.seconds * 1e6) for job in jobs]),
        results=f"[{','.join([r or 'null' for r in results]) if any(results) else ''}]",
        worker=worker,
    )
    return waits.notice_ends(ids, ())
