"""Claiming under limits and turn-taking. One worker at a time does so for a queue.

A lease is run by one thread, so it uses one place of the queue's concurrency, and one of each
group that it holds, however many jobs it has.
"""

import json
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from jobs import db
from jobs.declare.queues import Policy
from jobs.store import claim
from jobs.store.claim import CLAIMABLE, IS_OPEN, Claimant, Claimed
from jobs.store.rates import LIVE_STARTS

_LOCK = f"""
SELECT turn, version = %(version)s AND {IS_OPEN}
FROM jobs_queue WHERE name = %(queue)s FOR UPDATE SKIP LOCKED
"""

_STARTED = f"(SELECT coalesce(sum(count), 0) FROM {LIVE_STARTS})".replace("{scope}", "%(queue)s")

# One statement, because a job moves from a reserving lease to a start row in one commit.
_USAGE = f"""
SELECT count(*),
       coalesce(sum(cardinality(job_ids)) FILTER (WHERE is_reserving), 0)
           + {_STARTED.format(group="''")},
       coalesce(json_agg(json_build_array(groups, is_reserving))
                FILTER (WHERE %(by_group)s), '[]')::text
FROM jobs_lease WHERE queue = %(queue)s
"""

_NEXT_GROUP = f"""(
    SELECT "group" FROM jobs_outbox WHERE {CLAIMABLE} AND "group" {{range}}
    ORDER BY "group" LIMIT 1
)"""

# In an ordered group only the oldest job may start, even if it is waiting to be retried.
_OLDEST = """(
    SELECT min(job_id) FROM jobs_outbox
    WHERE queue = %(queue)s AND "group" = name AND "group" > ''
)"""

# Hop from group to group along the index, starting after the last one served and wrapping around.
# The jobs without a group take their turn as the group '', which no group limit applies to.
_CHOOSE = f"""
WITH RECURSIVE later(name) AS (
    SELECT {_NEXT_GROUP.format(range="> %(turn)s")}
    UNION ALL SELECT {_NEXT_GROUP.format(range="> name")} FROM later WHERE name IS NOT NULL
), earlier(name) AS (
    SELECT {_NEXT_GROUP.format(range="<= %(turn)s")}
    UNION ALL SELECT {_NEXT_GROUP.format(range='> name AND "group" <= %(turn)s')}
    FROM earlier WHERE name IS NOT NULL
), open AS MATERIALIZED (
    SELECT name, room, oldest
    FROM (TABLE later UNION ALL TABLE earlier) AS groups, LATERAL (
        SELECT CASE WHEN name = '' THEN %(count)s ELSE least(
                   %(count)s,
                   (%(places)s::bigint - coalesce((%(busy)s::jsonb ->> name)::int, 0)) * %(size)s,
                   %(rate)s - coalesce((%(reserved)s::jsonb ->> name)::int, 0)
                       - CASE WHEN %(rate)s > 0 THEN {_STARTED.format(group="name")} END
               ) END AS room,
               CASE WHEN %(ordered)s THEN {_OLDEST} END AS oldest
        OFFSET 0
    ) AS limits
    WHERE name IS NOT NULL AND room > 0
      AND name <> ALL(%(held)s::text[])
      AND (oldest IS NULL
           OR (SELECT true FROM jobs_outbox WHERE job_id = oldest AND ({CLAIMABLE}) IS TRUE))
    LIMIT %(count)s
)
SELECT name, CASE WHEN oldest IS NOT NULL THEN ARRAY(
    SELECT job_id FROM jobs_outbox WHERE job_id = oldest AND ({CLAIMABLE}) IS TRUE
    FOR UPDATE SKIP LOCKED
) ELSE ARRAY(
    SELECT job_id FROM jobs_outbox WHERE {CLAIMABLE} AND "group" = name
    ORDER BY rank, due_at, job_id
    LIMIT least(room, %(count)s / (SELECT count(*) FROM open)) FOR UPDATE SKIP LOCKED
) END
FROM open
"""

_HELD = """
SELECT "group" FROM jobs_hold WHERE queue = %(queue)s AND expires_at > statement_timestamp()
"""
_PASS_TURN = "UPDATE jobs_queue SET turn = %(turn)s WHERE name = %(queue)s"


class Usage(NamedTuple):
    """How much of a queue's limits is in use, across all workers."""

    leases: int
    starts: int
    # By group: the leases that hold it, and its jobs in reserving leases.
    busy: Counter[str]
    reserved: Counter[str]


def take(
    claimant: Claimant,
    width: int,
    size: int,
    *,
    by_group: bool,
    after: claim.Position = claim.START,
) -> Claimed | None:
    """Up to `width` leases of `size` jobs, as the limits allow. None if another worker is at it."""
    policy = claimant.policy
    with db.transaction():
        locked = db.query(_LOCK, queue=claimant.queue, version=claimant.version)
        if not locked:
            return None
        ((turn, is_open),) = locked
        usage = _usage(claimant.queue, policy)
        if policy.concurrency:
            width = min(width, policy.concurrency - usage.leases)
        count = width * size
        if policy.starts:
            count = min(count, policy.starts.count - usage.starts)
        if not is_open or count <= 0:
            return {}
        if not by_group:
            return claim.take_next(claimant, width, count, after)
        chosen = _choose(claimant, turn, usage, count, size)
        if not chosen:
            return {}
        db.query(_PASS_TURN, queue=claimant.queue, turn=chosen[-1][0])
        return claim.take_chosen(claimant, deal(chosen, width, _places(policy), usage.busy))


def deal(
    chosen: Sequence[tuple[str, Sequence[int]]], width: int, places: int | None, busy: Counter[str]
) -> list[list[tuple[int, str]]]:
    """Spread the groups' jobs over `width` leases, each group over no more than its free places."""
    hands: list[list[tuple[int, int, str]]] = [[] for _ in range(width)]
    first = 0
    for group, job_ids in chosen:
        spread = min(len(job_ids), width, places - busy[group] if group and places else width)
        for turn, job_id in enumerate(job_ids):
            hands[(first + turn % spread) % width].append((turn, job_id, group))
        first += spread
    # Within a lease too, every group's first job goes before any group's second.
    return [[job[1:] for job in sorted(hand)] for hand in hands if hand]


def _usage(queue: str, policy: Policy) -> Usage:
    ((leases, starts, held),) = db.query(_USAGE, queue=queue, by_group=policy.limits_groups)
    usage = Usage(leases, int(starts), Counter(), Counter())
    for groups, is_reserving in json.loads(held):
        usage.busy.update(set(groups))
        usage.reserved.update(groups if is_reserving else ())
    return usage


def _choose(
    claimant: Claimant, turn: str, usage: Usage, count: int, size: int
) -> list[tuple[str, list[int]]]:
    """The groups whose turn it is, each with the ids of the outbox rows that are now locked."""
    policy = claimant.policy
    rows = db.query(
        _CHOOSE,
        **claimant.parameters,
        turn=turn,
        count=count,
        size=size,
        places=_places(policy),
        rate=policy.group_starts.count if policy.group_starts else None,
        ordered=policy.ordered,
        busy=json.dumps(usage.busy),
        reserved=json.dumps(usage.reserved),
        held=[group for (group,) in db.query(_HELD, queue=claimant.queue)],
    )
    return [(group, job_ids) for group, job_ids in rows if job_ids]


def _places(policy: Policy) -> int | None:
    """How many leases may hold one group at once."""
    return 1 if policy.ordered else policy.group_concurrency
