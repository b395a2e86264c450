"""Failures grouped by cause: the handler, the exception's class and the line that raised it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet

from jobs import db
from jobs.models import Attempt
from jobs.states import FAULTS

MAX_GROUPS = 200
# A group's jobs are counted up to here.
CAP = 1000
# Jobs that are still retrying are looked for behind this many of the newest errors.
RECENT = 500

_CAUSE = "handler, error_type, location"
_OPEN = "jobs_attempt WHERE is_open"
_IN_GROUP = f"{_OPEN} AND ({_CAUSE}) = (cause.handler, cause.error_type, cause.location)"

# Hopping along the index from cause to cause costs the same however many jobs each has hit.
_GIVEN_UP = f"""
WITH RECURSIVE causes AS (
    (SELECT {_CAUSE} FROM {_OPEN} ORDER BY {_CAUSE} LIMIT 1)
    UNION ALL SELECT next.* FROM causes AS cause, LATERAL (
        SELECT {_CAUSE} FROM {_OPEN}
        AND ({_CAUSE}) > (cause.handler, cause.error_type, cause.location) ORDER BY {_CAUSE} LIMIT 1
    ) AS next
)
SELECT cause.*, (SELECT count(*) FROM (SELECT FROM {_IN_GROUP} LIMIT {CAP}) AS _),
       (SELECT min(created_at) FROM jobs_attempt
        WHERE job_id = (SELECT job_id FROM {_IN_GROUP} ORDER BY id LIMIT 1)
          AND (error_type, location) = (cause.error_type, cause.location)), newest.*
FROM (TABLE causes LIMIT {MAX_GROUPS}) AS cause, LATERAL (
    SELECT created_at, id, job_id, error FROM {_IN_GROUP} ORDER BY id DESC LIMIT 1
) AS newest
"""

# Each job's latest fault, among the newest, if the job is still trying.
_RETRYING = f"""
SELECT {_CAUSE}, array_agg(job_id ORDER BY id DESC), min(created_at), max(created_at), max(id),
       (array_agg(error ORDER BY id DESC))[1]
FROM (
    SELECT DISTINCT ON (job_id) * FROM (
        SELECT id, job_id, {_CAUSE}, created_at, error, is_open FROM jobs_attempt
        WHERE event IN {tuple(map(str, FAULTS))} ORDER BY id DESC LIMIT {RECENT}
    ) AS recent ORDER BY job_id, id DESC
) AS latest
WHERE NOT is_open AND (SELECT finished_at IS NULL AND error <> '' FROM jobs_job WHERE id = job_id)
GROUP BY {_CAUSE}
"""


class Cause(NamedTuple):
    handler: str
    error_type: str
    location: str

    def given_up(self) -> QuerySet[Attempt]:
        """The last attempt of each job that gave up for this cause, newest first."""
        return Attempt.objects.filter(is_open=True, **self._asdict()).order_by("-pk")

    def __str__(self) -> str:
        return f"{self.error_type.rpartition('.')[2] or 'Error'} in {self.handler}"


@dataclass
class Group:
    """The jobs of one cause: how many gave up, and the ids of those that are retrying."""

    cause: Cause
    first_at: datetime
    last_at: datetime
    # The newest error.
    attempt_id: int
    job_id: int
    error: str
    given_up: int = 0
    retrying: list[int] = field(default_factory=list)


def groups() -> list[Group]:
    """The causes of jobs that gave up and were not dismissed, or are retrying. Largest first."""
    found = {}
    for row in db.tuned_query(_GIVEN_UP):
        cause, (count, first_at, last_at, attempt_id, job_id, error) = Cause(*row[:3]), row[3:]
        found[cause] = Group(cause, first_at, last_at, attempt_id, job_id, error, count)
    for row in db.tuned_query(_RETRYING):
        cause, (job_ids, first_at, last_at, attempt_id, error) = Cause(*row[:3]), row[3:]
        group = Group(cause, first_at, last_at, attempt_id, job_ids[0], error, retrying=job_ids)
        if other := found.get(cause):
            group = max(group, other, key=lambda one: one.attempt_id)
            group.first_at = min(first_at, other.first_at)
            group.given_up, group.retrying = other.given_up, job_ids
        found[cause] = group
    return sorted(found.values(), key=lambda group: -group.given_up - len(group.retrying))
