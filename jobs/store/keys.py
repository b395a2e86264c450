"""Idempotency keys.

Finishing or cancelling a job writes nothing here. Whether a key is still held is worked out from
its job when someone next wants it, and pruning leaves the answer on the key.
"""

from collections.abc import Sequence
from datetime import timedelta

from django.db.models import QuerySet

from jobs import conf, db
from jobs.declare import registry
from jobs.declare.options import Options
from jobs.models import Job, Key

# Ids follow the order of the input. Keys are inserted in sorted order, so that two bulk calls
# cannot deadlock. A key that an open transaction has inserted makes this wait for its outcome.
_INSERT = """
WITH wanted AS MATERIALIZED (
    SELECT key, coalesce(id, nextval('jobs_job_id_seq')) AS id
    FROM unnest(%(keys)s::text[], %(ids)s::bigint[]) AS given(key, id)
)
INSERT INTO jobs_key (handler, key, job_id, expires_at)
SELECT %(handler)s, key, id, statement_timestamp() + make_interval(secs => %(throttle)s)
FROM wanted ORDER BY key
ON CONFLICT DO NOTHING RETURNING key, job_id
"""

_HOLDERS = """
WITH found AS (
    SELECT k.handler, k.key, k.job_id,
           CASE WHEN job.state = 'cancelled' THEN false
                WHEN k.expires_at IS NOT NULL THEN k.expires_at > statement_timestamp()
                WHEN job.state IS NULL THEN false
                ELSE coalesce(job.finished_at + %(keep)s > statement_timestamp(), true)
           END AS is_held
    FROM unnest(%(keys)s::text[]) AS wanted(key)
    JOIN LATERAL (
        SELECT * FROM jobs_key WHERE handler = ANY(%(names)s) AND key = wanted.key OFFSET 0
    ) AS k ON true
    LEFT JOIN LATERAL (
        SELECT state, finished_at FROM jobs_job WHERE id = k.job_id OFFSET 0
    ) AS job ON true
), freed AS (
    DELETE FROM jobs_key k USING found
    WHERE NOT is_held AND (k.handler, k.key, k.job_id) = (found.handler, found.key, found.job_id)
)
SELECT key, job_id FROM found WHERE is_held
"""


def take(
    handler: str, keys: Sequence[str], job_ids: Sequence[int] = ()
) -> tuple[dict[str, int], dict[str, int]]:
    """Take distinct keys, for the given jobs or for ones that the caller must now insert.

    Returns the job ids of the keys that were taken, in order, and of those that others hold.
    """
    names = _names(handler)
    given = dict(zip(keys, job_ids, strict=False))
    new: dict[str, int] = {}
    held = _holders(handler, keys) if len(names) > 1 else {}
    while wanted := [key for key in keys if key not in new and key not in held]:
        new.update(
            db.hot_query(
                _INSERT,
                handler=names[0],
                keys=wanted,
                ids=db.numbers([given[key] for key in wanted if key in given]),
                throttle=_options(handler).throttle,
            )
        )
        if refused := [key for key in wanted if key not in new]:
            held |= _holders(handler, refused)
    return dict(sorted(new.items(), key=lambda pair: pair[1])), held


def retake(handler: str, jobs: dict[str, int]) -> set[int]:
    """Take their keys again for jobs being retried. Returns those that cannot have them."""
    Key.objects.filter(handler__in=_names(handler), key__in=jobs, job_id__in=jobs.values()).delete()
    _, held = take(handler, list(jobs), list(jobs.values()))
    return {jobs[key] for key in held}


def holder(handler: str, key: str, job_id: int) -> Job:
    """The job that holds a key. If it was pruned, what the key remembers of it."""
    if job := Job.objects.filter(pk=job_id).first():
        return job
    state = _rows(handler, key).values_list("pruned_state", flat=True).first() or ""
    return Job(job_id, handler=handler, queue=_options(handler).queue, key=key, state=state)


def lock(handler: str, key: str) -> int | None:
    """Make other callers with this key wait, and return the id of the job that holds it."""
    return _rows(handler, key).select_for_update().values_list("job_id", flat=True).first()


def give(handler: str, key: str, job_id: int) -> None:
    if not _rows(handler, key).update(job_id=job_id):
        take(handler, [key], [job_id])


def lifetime(handler: str) -> timedelta:
    """How long a key stays held after its job has finished."""
    options = _options(handler)
    if options.debounce:
        return timedelta()
    if options.keep_key is not None:
        return timedelta(seconds=options.keep_key)
    return conf.duration("KEEP_KEYS")


def _holders(handler: str, keys: Sequence[str]) -> dict[str, int]:
    """The jobs that hold these keys. Keys that have lapsed are deleted."""
    names = _names(handler)
    return dict(db.query(_HOLDERS, names=names, keys=list(keys), keep=lifetime(handler)))


def _rows(handler: str, key: str) -> QuerySet[Key]:
    return Key.objects.filter(handler__in=_names(handler), key=key)


def _names(handler: str) -> list[str]:
    """The handler's present name, then its former ones, under which older jobs hold keys."""
    return list(registry.handlers[handler].names) if handler in registry.handlers else [handler]


def _options(handler: str) -> Options:
    return registry.handlers[handler].options if handler in registry.handlers else Options()
