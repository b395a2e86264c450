"""The fence. Only whoever takes a job's id out of its lease may write what became of it."""

from collections import Counter
from collections.abc import Sequence

from jobs import db
from jobs.declare.queues import Policy
from jobs.run.outcomes import Report
from jobs.store.rates import count_starts

_LOCK = """
SELECT id, job_ids, groups, is_reserving FROM jobs_lease
WHERE id = ANY(%(ids)s::bigint[]) ORDER BY id FOR UPDATE
"""
_DELETE = "DELETE FROM jobs_lease WHERE id = ANY(%(ids)s::bigint[])"
_SHRINK = """
UPDATE jobs_lease SET job_ids = %(job_ids)s, groups = %(groups)s, is_reserving = %(is_reserving)s
WHERE id = %(id)s
"""


def release(reports: Sequence[Report], queue: str, policy: Policy) -> set[int]:
    """Take the reported jobs out of their leases. Returns those that were still in them.

    Under a rate, the jobs that have begun stop being reserved by their lease and count as starts.
    """
    rows = db.query(_LOCK, ids=db.numbers(report.lease_id for report in reports))
    by_lease = {report.lease_id: report for report in reports}
    held: set[int] = set()
    emptied: list[int] = []
    started: Counter[str] = Counter()
    for lease_id, job_ids, groups, is_reserving in rows:
        report = by_lease[lease_id]
        leaving = report.job_ids().intersection(job_ids)
        held |= leaving
        if is_reserving:
            begun = (set(job_ids) if report.rest_started else leaving).difference(report.unstarted)
            started.update(_groups_of(begun, job_ids, groups) if groups else {"": len(begun)})
        if len(leaving) == len(job_ids):
            emptied.append(lease_id)
            continue
        staying = set(job_ids) - leaving
        db.query(
            _SHRINK,
            id=lease_id,
            job_ids=db.numbers(job_id for job_id in job_ids if job_id in staying),
            groups=_groups_of(staying, job_ids, groups),
            is_reserving=is_reserving and not report.rest_started,
        )
    if emptied:
        db.query(_DELETE, ids=db.numbers(emptied))
    # Starts are stamped after they happened, so a window can only ever count them too long.
    if policy.starts:
        count_starts(queue, {"": started.total()}, policy.starts.period)
    if policy.group_starts:
        started.pop("", None)
        count_starts(queue, started, policy.group_starts.period)
    return held


def _groups_of(wanted: set[int], job_ids: list[int], groups: list[str]) -> list[str]:
    return [group for job_id, group in zip(job_ids, groups, strict=False) if job_id in wanted]
