"""Keeping due jobs that nobody may run out of the way, since every claim and look would walk them.

The reconciler parks those whose handler is paused, or unknown to every live worker of the queue.
A worker that could run them sees them at its next look and takes them back, so parking a job by
mistake only costs a moment.
"""

import json
from collections.abc import Collection

from jobs import db
from jobs.models import Pause, Worker
from jobs.states import Stage
from jobs.store.claim import UNPAUSED_HANDLERS

BATCH = 5000

# Workers take what they may, so the rest gathers at the front of a queue.
_PARK = f"""
UPDATE jobs_outbox SET stage = {Stage.PARKED}
WHERE job_id = ANY(ARRAY(
    SELECT job_id FROM jobs_outbox WHERE stage = {Stage.READY} AND job_id = ANY(ARRAY(
        SELECT job_id FROM jsonb_each(%(runnable)s) AS _(name, handlers), LATERAL (
            SELECT job_id, handler FROM jobs_outbox WHERE queue = name AND stage = {Stage.READY}
            ORDER BY "group", rank, due_at LIMIT {BATCH}
        ) AS front
        WHERE NOT handlers ? handler
    )) FOR UPDATE SKIP LOCKED
)) RETURNING 1
"""

# Each ORDER BY below keeps the planner to the index of parked rows, whatever its statistics say.
_PARKED = f"jobs_outbox WHERE queue = %(queue)s AND stage = {Stage.PARKED}"
_NEXT_HANDLER = f"(SELECT handler FROM {_PARKED} AND handler > {{}} ORDER BY handler LIMIT 1)"

# The handlers that have parked jobs in a queue, at one probe of the index each.
HANDLERS = f"""
WITH RECURSIVE parked(one) AS (
    SELECT {_NEXT_HANDLER.format("''")}
    UNION ALL SELECT {_NEXT_HANDLER.format("one")} FROM parked WHERE one IS NOT NULL
) SELECT one FROM parked WHERE one IS NOT NULL
"""
# Those of them that this worker could run.
RUNNABLE = f"{HANDLERS} AND one = ANY({UNPAUSED_HANDLERS})"

_UNPARK = f"""
UPDATE jobs_outbox SET stage = {Stage.READY}
WHERE job_id = ANY(ARRAY(
    SELECT job_id FROM ({RUNNABLE}) AS runnable, LATERAL (
        SELECT job_id FROM {_PARKED} AND handler = one
        ORDER BY rank, due_at, job_id LIMIT {BATCH} FOR UPDATE SKIP LOCKED
    ) AS front
))
"""


def park(queues: Collection[str], handlers: Collection[str]) -> bool:
    """Park some jobs, and return True if there were many.

    `handlers` count as known, since the caller's own workers may still be starting.
    """
    workers = list(Worker.objects.live().values_list("queues", "handlers"))
    paused = set(Pause.objects.values_list("handler", flat=True))
    runnable = {}
    for queue in queues:
        known = set(handlers).union(*(names for served, names in workers if queue in served))
        runnable[queue] = list(known - paused)
    return len(db.tuned_query(_PARK, runnable=json.dumps(runnable))) > BATCH // 5


def unpark(queue: str, handlers: Collection[str]) -> None:
    """Make the first parked jobs of these handlers claimable again, unless they are paused."""
    db.tuned_query(_UNPARK, queue=queue, handlers=list(handlers))
