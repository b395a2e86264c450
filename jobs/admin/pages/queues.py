"""Is this queue keeping up?"""

from dataclasses import dataclass

from django.contrib.admin.utils import unquote
from django.db.models.functions import Now
from django.http import HttpRequest

from jobs.admin.page import Page, chosen_period, missing
from jobs.declare.queues import LIMITS
from jobs.models import Hold, Lease, Queue
from jobs.operate import depths
from jobs.operate.report import QueueStatus
from jobs.operate.runs import Period, Runs

MAX_ROWS = 20


@dataclass(frozen=True)
class Row:
    queue: QueueStatus
    series: list[Runs]

    @property
    def errors(self) -> int:
        return sum(slot.errors for slot in self.series)

    @property
    def is_quiet(self) -> bool:
        queue = self.queue
        has_jobs = queue.due or queue.running or queue.scheduled
        return not (has_jobs or queue.pause or any(slot.count for slot in self.series))

    @property
    def badge(self) -> tuple[str, str]:
        queue = self.queue
        if queue.pause:
            return "paused", "warn"
        if not queue.workers:
            return "no worker", "bad" if queue.due or queue.running else "idle"
        if queue.running:
            return "working", "busy"
        return ("jobs due", "idle") if queue.due else ("idle", "good")


def rows(statuses: list[QueueStatus]) -> list[Row]:
    period = Period.last(60, 30)
    series = period.series("queue")
    return [Row(queue, series.get(queue.name) or period.blank()) for queue in statuses]


def index(request: HttpRequest) -> Page:
    return Page("queues", "Queues", {"rows": rows(depths.queues())})


def show(request: HttpRequest, name: str) -> Page:
    name = unquote(name)
    queue = next((one for one in depths.queues() if one.name == name), None)
    if queue is None:
        return missing(f"Queue {name}", "No queue of that name is declared.")
    period, switch = chosen_period(request, slots=60)
    stored = Queue.objects.filter(name=name).first() or Queue(name)
    context = {
        "queue": queue,
        "row": Row(queue, period.series("queue").get(name) or period.blank()),
        "period": period,
        "totals": period.totals("queue").get(name, Runs()),
        "limits": [
            {
                "name": limit.replace("_", " "),
                "value": getattr(queue.policy, limit),
                "declared": stored.declared.get(limit),
                "is_overridden": limit in stored.override,
            }
            for limit in LIMITS
        ],
        "leases": Lease.objects.filter(queue=name).order_by("claimed_at")[:MAX_ROWS],
        "holds": Hold.objects.filter(queue=name, expires_at__gt=Now()).order_by("group")[:MAX_ROWS],
        **switch,
    }
    return Page("queue", f"Queue {name}", context)
