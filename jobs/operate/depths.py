"""Queue depths for pages and metrics, which are asked often: exact when small, else estimated."""

from dataclasses import replace

from jobs import db
from jobs.operate import report
from jobs.operate.report import QueueStatus
from jobs.states import Stage

EXACT = 10_000

_ESTIMATE = "EXPLAIN (FORMAT JSON) SELECT FROM jobs_outbox WHERE queue = %(queue)s AND stage {} {}"


def queues() -> list[QueueStatus]:
    """`report.queues`, with estimates where it would count past `EXACT`."""
    return [
        replace(
            queue,
            due=_beyond(queue.due, queue.name, ">"),
            scheduled=_beyond(queue.scheduled, queue.name, "="),
        )
        for queue in report.queues(cap=EXACT)
    ]


def spell(count: int) -> str:
    """Past the exact counts, two digits of the estimate are all that can be trusted."""
    return f"{count:,}" if count < EXACT else f"~{float(f'{count:.2g}'):,.0f}"


def _beyond(counted: int, queue: str, comparison: str) -> int:
    """Where counting stopped, the planner's statistics say how far it would have gone."""
    if counted < EXACT:
        return counted
    ((plan,),) = db.tuned_query(_ESTIMATE.format(comparison, Stage.SCHEDULED), queue=queue)
    return max(counted, int(plan[0]["Plan"]["Plan Rows"]))
