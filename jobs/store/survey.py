"""A worker's look around: what has changed for its queues, and for the jobs that it holds."""

from collections.abc import Collection, Sequence

import msgspec

from jobs import db
from jobs.declare.queues import Policy
from jobs.states import Stage
from jobs.store import parking
from jobs.store.claim import CLAIMABLE, IS_OPEN

# The claim's conditions, asked here of each queue `name` in turn.
_CLAIMABLE = CLAIMABLE.replace("%(queue)s", "name")
_IS_OPEN = IS_OPEN.replace("%(queue)s", "name")
_HAS_PARKED = f"EXISTS ({parking.RUNNABLE})".replace("%(queue)s", "name")

_HAS_WORK = f"""{_IS_OPEN} AND (
    SELECT true FROM jobs_outbox WHERE {_CLAIMABLE} AND "group" <> ALL(ARRAY(
        SELECT "group" FROM jobs_hold WHERE queue = name AND expires_at > statement_timestamp()
    )) ORDER BY "group", rank LIMIT 1
) IS NOT NULL"""

_HAS_GROUPS = f"""(
    SELECT true FROM jobs_outbox WHERE {_CLAIMABLE} AND "group" > '' ORDER BY "group", rank LIMIT 1
) IS NOT NULL"""

_NEXT_DUE = (
    f"(SELECT min(due_at) FROM jobs_outbox WHERE queue = name AND stage = {Stage.SCHEDULED})"
)

_LOOK = f"""
SELECT json_build_object(
    'queues', (SELECT coalesce(json_object_agg(name, json_build_object(
        'version', version,
        'stored_policy', declared || override,
        'has_work', name = ANY(%(idle)s) AND {_HAS_WORK},
        'has_groups', {_HAS_GROUPS},
        'has_parked', {_HAS_PARKED},
        'due_in', date_part('epoch', {_NEXT_DUE} - statement_timestamp()),
        'opens_in', date_part('epoch', least(
            (SELECT min(expires_at) FROM jobs_hold
             WHERE queue = name AND expires_at > statement_timestamp()),
            (SELECT min(expires_at) FROM jobs_start
             WHERE scope = name AND expires_at > statement_timestamp())
        ) - statement_timestamp())
    )), '{{}}') FROM jobs_queue WHERE name = ANY(%(queues)s)),
    'leases', ARRAY(SELECT id FROM jobs_lease WHERE worker = %(worker)s),
    'cancelled', ARRAY(SELECT job_id FROM jobs_cancellation
                       WHERE job_id = ANY(%(running)s::bigint[])),
    'needs_advance', EXISTS (SELECT FROM jobs_wait WHERE blocker_id IS NULL)
)::text
"""

_IS_QUIET = f"""
SELECT NOT EXISTS (SELECT FROM jobs_lease WHERE queue = ANY(%(queues)s))
   AND NOT EXISTS (SELECT FROM jobs_wait WHERE blocker_id IS NULL)
   AND NOT EXISTS (
       SELECT FROM unnest(%(queues)s::text[]) AS name
       WHERE {_NEXT_DUE} <= statement_timestamp() OR {_HAS_PARKED}
          OR {_HAS_WORK} OR {_HAS_WORK.replace("%(stage)s", str(Stage.SUSPECT))}
   )
"""

_HAS_WORK_ANYWHERE = (
    f"SELECT EXISTS (SELECT FROM unnest(%(queues)s::text[]) AS name WHERE {_HAS_WORK})"
)


class QueueSight(msgspec.Struct):
    version: int
    stored_policy: dict[str, object]
    # Asked only of idle queues: there are due jobs that only a limit could keep from this worker.
    has_work: bool
    has_groups: bool
    # There are parked jobs that this worker could run.
    has_parked: bool
    # Seconds until the next scheduled job is due, and until a hold or a rate next lets up.
    due_in: float | None
    opens_in: float | None

    @property
    def is_due(self) -> bool:
        return self.due_in is not None and self.due_in <= 0

    @property
    def policy(self) -> Policy:
        return Policy.from_json(self.stored_policy)


class Sight(msgspec.Struct):
    queues: dict[str, QueueSight]
    # The leases that the database says this worker holds.
    leases: set[int]
    cancelled: set[int]
    needs_advance: bool


def look(
    worker: str,
    handlers: Sequence[str],
    stage: Stage,
    *,
    queues: Collection[str],
    idle: Collection[str],
    running: Collection[int] = (),
) -> Sight:
    """All in one statement. `running` names the jobs whose cancellation is of interest."""
    ((seen,),) = db.tuned_query(
        _LOOK,
        worker=worker,
        handlers=list(handlers),
        stage=int(stage),
        queues=list(queues),
        idle=list(idle),
        running=db.numbers(running),
    )
    return msgspec.json.decode(seen, type=Sight)


def is_quiet(queues: Sequence[str], handlers: Sequence[str]) -> bool:
    """Whether nothing that these handlers could run is due or running, seen at one instant."""
    return _ask(_IS_QUIET, queues, handlers, Stage.READY)


def has_suspects(queues: Sequence[str], handlers: Sequence[str]) -> bool:
    return _ask(_HAS_WORK_ANYWHERE, queues, handlers, Stage.SUSPECT)


def _ask(sql: str, queues: Sequence[str], handlers: Sequence[str], stage: Stage) -> bool:
    rows = db.tuned_query(sql, queues=list(queues), handlers=list(handlers), stage=int(stage))
    return bool(rows[0][0])
