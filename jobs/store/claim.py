"""The claim: outbox rows become leases, and their jobs come back, in one statement.

Jobs are dealt like cards, in the order of their `turn`, and each `hand` becomes one lease.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import starmap

import msgspec

from jobs import db
from jobs.declare.queues import Policy
from jobs.run.job import RunningJob
from jobs.states import Stage

# Rank, due time and job id: a place in the order of claims.
Position = tuple[int, str, int]
START: Position = (-(2**31), "-infinity", 0)

# Larger arguments are left for the job to fetch, so that a batch stays small in memory.
INLINE_BYTES = 32 * 1024

UNPAUSED_HANDLERS = (
    "ARRAY(SELECT unnest(%(handlers)s::text[]) EXCEPT SELECT handler FROM jobs_pause)"
)
# Outbox rows that this worker could run, limits aside.
CLAIMABLE = f"""
    queue = %(queue)s AND stage = %(stage)s AND stage > {Stage.SCHEDULED}
    AND handler = ANY({UNPAUSED_HANDLERS})
"""
# The queue is neither paused nor told to wait.
IS_OPEN = """
    NOT EXISTS (SELECT FROM jobs_pause WHERE queue = %(queue)s)
    AND NOT EXISTS (SELECT FROM jobs_hold WHERE queue = %(queue)s AND "group" = ''
                                            AND expires_at > statement_timestamp())
"""

# Starting from a remembered position skips the dead rows that an old snapshot keeps in the index.
_NEXT_IN_LINE = f"""
line AS (
    SELECT ctid FROM jobs_outbox
    WHERE {CLAIMABLE} AND "group" = ''
      AND (rank, due_at, job_id) > ((%(rank)s)::int, %(due_at)s::timestamptz, %(job_id)s::bigint)
      AND {IS_OPEN}
      AND (SELECT version FROM jobs_queue WHERE name = %(queue)s) = %(version)s
    ORDER BY rank, due_at, job_id LIMIT %(count)s FOR UPDATE SKIP LOCKED
), deleted AS (
    DELETE FROM jobs_outbox WHERE ctid = ANY(ARRAY(TABLE line)) RETURNING job_id, rank, due_at
), taken AS (
    SELECT job_id, turn, turn %% %(width)s AS hand, NULL AS "group",
           CASE WHEN turn = (SELECT count(*) FROM deleted)
                THEN json_build_array(rank, due_at, job_id)::text END AS position
    FROM (SELECT *, row_number() OVER (ORDER BY rank, due_at, job_id) AS turn FROM deleted) AS _
)"""

_CHOSEN = """
deleted AS (
    DELETE FROM jobs_outbox WHERE job_id = ANY(%(ids)s::bigint[])
), taken AS (
    SELECT *, NULL AS position
    FROM unnest(%(ids)s::bigint[], %(hands)s::int[], %(groups)s::text[])
         WITH ORDINALITY AS chosen(job_id, hand, "group", turn)
)"""

# The columns are the fields of `RunningJob`. A job with a plain past spares the cost of
# describing it.
_LEASE = """
WITH {taken}, lease AS (
    INSERT INTO jobs_lease (id, queue, worker, job_ids, groups, duration, is_solo, is_reserving)
    SELECT %(first_lease)s + hand, %(queue)s, %(worker)s, array_agg(job_id),
           coalesce(array_agg("group") FILTER (WHERE "group" IS NOT NULL), '{{}}'),
           make_interval(secs => %(duration)s), %(is_solo)s, %(is_reserving)s
    FROM taken GROUP BY hand
)
SELECT turn, job.id, hand, job.handler,
       CASE WHEN pg_column_size(arguments) > {inline} THEN NULL
            WHEN pg_column_compression(arguments) IS NULL THEN arguments::text
            ELSE (SELECT whole FROM (SELECT arguments::text OFFSET 0) AS _(whole)
                  WHERE octet_length(whole) <= {inline}) END,
       date_part('epoch', statement_timestamp() - due_at)::float4,
       nullif(job."group", ''), flow_id, nullif(trace, ''), position,
       CASE WHEN has_run OR expires_at IS NOT NULL OR in_cancelled_flow THEN json_build_object(
           'attempts', attempts, 'forgiven', forgiven, 'has_run', has_run,
           'was_cut_short', was_cut_short, 'in_cancelled_flow', in_cancelled_flow,
           'expires_in', date_part('epoch', expires_at - statement_timestamp()),
           'confirm_in', date_part('epoch', confirm_by - statement_timestamp())
       )::text END
FROM taken, LATERAL (SELECT * FROM jobs_job WHERE id = taken.job_id OFFSET 0) AS job,
     LATERAL (SELECT flow_id IS NOT NULL AND
                     (SELECT cancelled_at FROM jobs_flow WHERE id = flow_id) IS NOT NULL
     ) AS flow(in_cancelled_flow)
"""
_TAKE_NEXT = _LEASE.format(taken=_NEXT_IN_LINE, inline=INLINE_BYTES)
_TAKE_CHOSEN = _LEASE.format(taken=_CHOSEN, inline=INLINE_BYTES)


@dataclass(frozen=True)
class Claimant:
    """Who claims from which queue, and under which version of its policy."""

    worker: str
    queue: str
    handlers: Sequence[str]
    stage: Stage = Stage.READY
    policy: Policy = field(default_factory=Policy)
    version: int = 0

    @cached_property
    def parameters(self) -> dict[str, object]:
        return {"queue": self.queue, "stage": int(self.stage), "handlers": db.texts(self.handlers)}


# The jobs of each new lease, by its id.
Claimed = dict[int, list[RunningJob]]


def take_next(claimant: Claimant, width: int, count: int, after: Position = START) -> Claimed:
    """Deal the next `count` jobs that have no group into at most `width` leases."""
    rank, due_at, job_id = after
    return _take(
        _TAKE_NEXT,
        claimant,
        version=claimant.version,
        width=width,
        count=count,
        rank=rank,
        due_at=due_at,
        job_id=job_id,
    )


def take_chosen(claimant: Claimant, hands: Sequence[Sequence[tuple[int, str]]]) -> Claimed:
    """Make a lease of each list of job ids and groups, whose outbox rows the caller has locked."""
    return _take(
        _TAKE_CHOSEN,
        claimant,
        ids=db.numbers(job_id for hand in hands for job_id, _ in hand),
        groups=[group for hand in hands for _, group in hand],
        hands=db.numbers(number for number, hand in enumerate(hands) for _ in hand),
    )


def _take(sql: str, claimant: Claimant, **choice: object) -> Claimed:
    # Random rather than from a sequence, whose numbers a crash or a failover may give out again.
    first_lease = secrets.randbits(62)
    rows = db.hot_query(
        sql,
        tuned=True,
        **claimant.parameters,
        **choice,
        first_lease=first_lease,
        worker=claimant.worker,
        duration=claimant.policy.lease,
        is_solo=claimant.stage == Stage.SUSPECT,
        is_reserving=claimant.policy.is_rated,
    )
    hands: Claimed = {}
    for job in starmap(RunningJob, sorted(rows)):
        hands.setdefault(job.hand, []).append(job)
    return {first_lease + hand: jobs for hand, jobs in hands.items()}


def position_after(claimed: Claimed) -> Position | None:
    """Where a `take_next` stopped."""
    for jobs in claimed.values():
        if jobs[-1].position:
            return msgspec.json.decode(jobs[-1].position, type=Position)
    return None
