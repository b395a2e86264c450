"""Deleting jobs: on request, and in small batches once they are old."""

import json
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now

from jobs import conf, db
from jobs.declare import registry
from jobs.models import Activity, Flow, Hold, Job, Key, Rollup, Start, Worker
from jobs.states import UNFINISHED
from jobs.store import keys, outbox, waits

BATCH = 2000
KEEP_ROLLUPS = timedelta(days=7)
KEEP_ACTIVITY = timedelta(days=365)

_IS_OLD = """coalesce({job}.finished_at + CASE WHEN {job}.state = 'failed' THEN %(keep_failed)s
                                             ELSE %(keep_finished)s END < now(), false)"""

# Jobs are walked by id, which needs no index on their end. An old job stays while its flow is
# live, and while a job that may yet run, or be retried, depends on it.
_OLD_JOBS = f"""
WITH page AS (
    SELECT id, state, flow_id, created_at, finished_at FROM jobs_job
    WHERE id > %(after)s ORDER BY id LIMIT {BATCH}
), old AS (
    SELECT * FROM page WHERE {_IS_OLD.format(job="page")}
), live AS (
    SELECT id FROM (SELECT DISTINCT flow_id FROM old WHERE flow_id IS NOT NULL) AS flow(id)
    WHERE EXISTS (SELECT FROM jobs_job WHERE flow_id = flow.id AND state = ANY(%(unfinished)s))
)
SELECT
    (SELECT max(id) FROM page
     HAVING min(created_at) + least(%(keep_failed)s, %(keep_finished)s) < now()),
    ARRAY(
        SELECT id FROM jobs_job job
        WHERE id = ANY(ARRAY(
            SELECT id FROM old
            WHERE (flow_id IS NULL OR flow_id <> ALL(ARRAY(TABLE live))) AND NOT EXISTS (
                SELECT FROM jobs_dependency JOIN jobs_job later ON later.id = job_id
                WHERE after_id = old.id
                  AND later.state <> 'succeeded' AND NOT {_IS_OLD.format(job="later")}
            )
        )) AND {_IS_OLD.format(job="job")}
        FOR UPDATE SKIP LOCKED
    )
"""

_KEY_OF_JOB = """
    job.id = ANY(%(ids)s::bigint[]) AND job.key <> ''
    AND (k.handler, k.key, k.job_id) = (job.handler, job.key, job.id)
"""
_OUTLIVE = f"""
UPDATE jobs_key k SET pruned_state = job.state, expires_at = CASE
    WHEN job.state = 'cancelled' THEN job.finished_at
    ELSE coalesce(k.expires_at, job.finished_at + make_interval(
        secs => coalesce((%(lifetimes)s::jsonb ->> job.handler)::float8, %(lifetime)s)))
END FROM jobs_job job WHERE {_KEY_OF_JOB}
"""
_FREE = f"DELETE FROM jobs_key k USING jobs_job job WHERE {_KEY_OF_JOB}"

_DELETE = """
WITH given AS (SELECT %(ids)s::bigint[] AS ids),
attempts AS (DELETE FROM jobs_attempt WHERE job_id = ANY((TABLE given)::bigint[])),
logs AS (DELETE FROM jobs_log WHERE job_id = ANY((TABLE given)::bigint[])),
steps AS (DELETE FROM jobs_step WHERE job_id = ANY((TABLE given)::bigint[])),
dependencies AS (DELETE FROM jobs_dependency WHERE job_id = ANY((TABLE given)::bigint[])),
job AS (DELETE FROM jobs_job WHERE id = ANY((TABLE given)::bigint[]) RETURNING 1)
SELECT count(*) FROM job
"""

# Each claim sums its rate's starts, and a long window holds many. Rounding an expiry up is safe.
_MERGE_STARTS = """
WITH single AS (
    DELETE FROM jobs_start
    WHERE expires_at > now() + '15 min' AND expires_at <> date_bin('10 s', expires_at, 'epoch')
    RETURNING scope, "group", count, date_bin('10 s', expires_at, 'epoch') + '10 s' AS expires_at
)
INSERT INTO jobs_start (scope, "group", count, expires_at)
SELECT scope, "group", sum(count), expires_at FROM single GROUP BY scope, "group", expires_at
"""


def delete(job_ids: Collection[int]) -> int:
    """Delete jobs in any state and free their keys. The result of a running one is dropped."""
    if not job_ids:
        return 0
    with db.atomic():
        waits.take_out(job_ids)
        outbox.take_out(job_ids)
        db.query(_FREE, ids=db.numbers(job_ids))
        ((count,),) = db.query(_DELETE, ids=db.numbers(job_ids))
        waits.notice_ends(job_ids, job_ids)
    return int(count)


def old_jobs(after: int = 0) -> int | None:
    """Prune one batch of the jobs after this id. Returns where to go on, or None at the end."""
    with db.transaction():
        ((last, job_ids),) = db.query(
            _OLD_JOBS,
            after=after,
            unfinished=list(UNFINISHED),
            keep_finished=conf.duration("KEEP_FINISHED"),
            keep_failed=conf.duration("KEEP_FAILED"),
        )
        if job_ids:
            lifetimes = {name: keys.lifetime(name).total_seconds() for name in registry.handlers}
            db.query(
                f"{_OUTLIVE}; {_DELETE}",
                ids=db.numbers(job_ids),
                lifetimes=json.dumps(lifetimes),
                lifetime=conf.duration("KEEP_KEYS").total_seconds(),
            )
    return None if last is None else int(last)


def leftovers() -> bool:
    """Prune one batch of each kind of row that has had its day. True if more may be left."""
    db.query(_MERGE_STARTS)
    has_jobs = Exists(Job.objects.filter(flow_id=OuterRef("pk")))
    spent: list[QuerySet[Any]] = [
        Start.objects.filter(expires_at__lt=Now()),
        Hold.objects.filter(expires_at__lt=Now()),
        Key.objects.exclude(pruned_state="").filter(expires_at__lt=Now()),
        Flow.objects.filter(~has_jobs, created_at__lt=Now() - conf.duration("KEEP_KEYS")),
        Worker.objects.filter(seen_at__lt=Now() - timedelta(days=1)),
        Rollup.objects.filter(minute__gt=Rollup.ALL_TIME, minute__lt=Now() - KEEP_ROLLUPS),
        Activity.objects.filter(created_at__lt=Now() - KEEP_ACTIVITY),
    ]
    counts = [rows.filter(pk__in=rows.values("pk")[: 10 * BATCH]).delete()[0] for rows in spent]
    return max(counts) >= 10 * BATCH
