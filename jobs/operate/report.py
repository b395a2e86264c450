"""The state of the queues, read without scanning the jobs."""

from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from jobs import db
from jobs.declare import registry
from jobs.declare.queues import Policy
from jobs.models import Pause, Queue, Schedule, Worker
from jobs.states import Stage, State

# Counting stops here, so that a backlog of millions costs no more than a small one.
CAP = 100_000

_COUNT = "(SELECT count(*) FROM (SELECT FROM {rows} LIMIT %(cap)s) AS _)"
_DUE = f"jobs_outbox WHERE queue = name AND stage > {Stage.SCHEDULED}"
_SCHEDULED = f"jobs_outbox WHERE queue = name AND stage = {Stage.SCHEDULED}"
_OVERDUE = f"{_SCHEDULED} AND due_at <= statement_timestamp()"

# The first row of each group and priority is its oldest, so hop along those.
_HEAD = f"""
    SELECT stage, "group", rank, due_at FROM {_DUE} {{after}}
    ORDER BY stage, "group", rank, due_at LIMIT 1
"""
_FIRST_HEAD = _HEAD.format(after="")
_NEXT_HEAD = _HEAD.format(
    after='AND (stage, "group", rank) > (head.stage, head."group", head.rank)'
)
_DEPTHS = f"""
SELECT name,
       {_COUNT.format(rows=_DUE)} + {_COUNT.format(rows=_OVERDUE)},
       {_COUNT.format(rows=f"{_SCHEDULED} AND due_at > statement_timestamp()")},
       (SELECT count(*) FROM jobs_lease WHERE queue = name),
       statement_timestamp() - least((SELECT min(due_at) FROM {_OVERDUE}), (
           WITH RECURSIVE head AS (
               ({_FIRST_HEAD})
               UNION ALL SELECT next.* FROM head, LATERAL ({_NEXT_HEAD}) AS next
           ) SELECT min(due_at) FROM (TABLE head LIMIT %(cap)s / 10) AS _
       ))
FROM unnest(%(names)s::text[]) AS name
"""

_IN_STATE = "jobs_job WHERE state = wanted AND state NOT IN ('pending', 'succeeded')"
_STATES = f"""
SELECT wanted, {_COUNT.format(rows=_IN_STATE)}
FROM unnest(%(states)s::text[]) AS wanted
"""


@dataclass(frozen=True)
class QueueStatus:
    """`running` counts leases: a thread runs one job of its batch at a time."""

    name: str
    due: int
    scheduled: int
    running: int
    oldest_due: timedelta | None
    workers: int
    policy: Policy
    is_overridden: bool
    pause: Pause | None


def queues(cap: int = CAP) -> list[QueueStatus]:
    rows = Queue.objects.in_bulk()
    names = sorted({*registry.queue_names(), *rows})
    pauses = {pause.queue: pause for pause in Pause.objects.all()}
    served = list(Worker.objects.live().values_list("queues", flat=True))
    return [
        QueueStatus(
            name,
            min(due, cap),
            scheduled,
            running,
            oldest_due,
            workers=sum(name in one for one in served),
            policy=rows[name].policy if name in rows else registry.queues.get(name, Policy()),
            is_overridden=name in rows and bool(rows[name].override),
            pause=pauses.get(name),
        )
        for name, due, scheduled, running, oldest_due in db.tuned_query(
            _DEPTHS, names=names, cap=cap
        )
    ]


def state_counts(cap: int = CAP) -> dict[str, int]:
    """Jobs in each state that an index knows. The others are in `queues` and the rollups."""
    states = [State.WAITING, State.UNCONFIRMED, State.FAILED, State.CANCELLED]
    return dict(db.tuned_query(_STATES, states=[state.value for state in states], cap=cap))


def has_worker(queue: str) -> bool:
    """Whether a live worker serves the queue."""
    return Worker.objects.live().filter(queues__contains=[queue]).exists()


def status() -> dict[str, Any]:
    """Queues, workers, schedules and pauses, as plain values."""
    return {
        "queues": [
            {
                "name": queue.name,
                "due": queue.due,
                "scheduled": queue.scheduled,
                "running": queue.running,
                "oldest_due_seconds": queue.oldest_due and queue.oldest_due.total_seconds(),
                "workers": queue.workers,
                "paused": queue.pause is not None,
                **asdict(queue.policy),
            }
            for queue in queues()
        ],
        "jobs": state_counts(),
        "paused_handlers": list(Pause.objects.filter(queue="").values_list("handler", flat=True)),
        "workers": list(
            Worker.objects.live().values(
                "name", "host", "pid", "threads", "queues", "version", "hears_redis", "seen_at"
            )
        ),
        "schedules": [
            {
                "name": schedule.name,
                "when": str(schedule.timetable),
                "next_at": schedule.next_at,
                "succeeded_at": schedule.succeeded_at,
            }
            for schedule in Schedule.objects.filter(is_retired=False).order_by("name")
        ],
    }
