"""What is holding this flow up?"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Case, Count, Max, When
from django.http import HttpRequest
from django.utils import timezone

from jobs import db
from jobs.admin.page import Page, missing, newest, site_of
from jobs.admin.rows import Row, listed
from jobs.models import Flow, Job, State
from jobs.operate.reasons import explain
from jobs.states import UNFINISHED
from jobs.ui import links
from jobs.ui.marks import tone_of

PAGE = 25
MAX_ROWS = 100
# The list reads this many jobs of each flow. The flow's own page counts them all.
CAP = 5000

_STATES = f"""
SELECT flow, state, count(*) FROM unnest(%(ids)s::bigint[]) AS flow,
    LATERAL (SELECT state FROM jobs_job WHERE flow_id = flow LIMIT {CAP}) AS job
GROUP BY 1, 2
"""


@dataclass(frozen=True)
class Progress:
    """How far a flow has come. Unless `is_whole`, `states` counts only some of its jobs."""

    flow: Flow
    states: Counter[str]
    is_whole: bool = True

    @property
    def total(self) -> int:
        return self.states.total()

    @property
    def succeeded(self) -> int:
        return self.states[State.SUCCEEDED]

    @property
    def failed(self) -> int:
        return self.states[State.FAILED]

    @property
    def unfinished(self) -> int:
        return sum(self.states[state] for state in UNFINISHED)

    @property
    def stopped(self) -> int:
        return self.failed + self.states[State.CANCELLED]

    @property
    def status(self) -> str:
        if self.flow.cancelled_at:
            return "cancelled"
        if self.unfinished:
            return "in progress"
        if self.failed:
            return "failed"
        if not self.is_whole:
            return "large"
        if self.states[State.CANCELLED]:
            return "cancelled"
        return "succeeded" if self.total else "no jobs"

    @property
    def tone(self) -> str:
        return "busy" if self.status == "in progress" else tone_of(self.status)


@dataclass(frozen=True)
class Bar:
    """A job's place on the timeline, in percent: from created, to started, to finished."""

    row: Row
    left: float
    start: float
    end: float

    @property
    def tone(self) -> str:
        return tone_of(self.row.status)

    @property
    def waiting(self) -> float:
        return self.start - self.left

    @property
    def running(self) -> float:
        return max(self.end - self.start, 0.8)


def index(request: HttpRequest) -> Page:
    flows, pager = newest(request, Flow.objects.all(), PAGE)
    states: dict[int, Counter[str]] = defaultdict(Counter)
    for pk, state, count in db.tuned_query(_STATES, ids=db.numbers(flow.pk for flow in flows)):
        states[pk][state] = count
    rows = [Progress(one, states[one.pk], states[one.pk].total() < CAP) for one in flows]
    return Page("flows", "Flows", {"rows": rows, **pager})


def show(request: HttpRequest, pk: int) -> Page:
    flow = Flow.objects.filter(pk=pk).first()
    if flow is None:
        return missing(f"Flow {pk}", "There is no such flow. Flows are pruned after their jobs.")
    counts = list(flow.jobs.values_list("state").annotate(Count("pk"), Max("finished_at")))
    progress = Progress(flow, Counter({state: count for state, count, _ in counts}))
    ends = [end for _, _, end in counts if end]
    end = timezone.now() if progress.unfinished else max(ends, default=flow.created_at)
    jobs = _most_telling(flow)
    blockers = [job for job in jobs if job.state not in (State.SUCCEEDED, State.WAITING)]
    context = {
        "flow": flow,
        "progress": progress,
        "took": end - flow.created_at,
        "blockers": [(job, explain(job)) for job in blockers[:3] if not job.cause_id],
        "bars": _timeline(sorted(jobs, key=lambda job: job.pk), flow.created_at, end),
        "records": links.records(request, site_of(request), None, flow),
        "refresh": 2 if progress.unfinished and len(jobs) < MAX_ROWS else 5,
    }
    return Page("flow", f"Flow {pk}", context)


def _most_telling(flow: Flow) -> list[Job]:
    """Jobs that failed by themselves, then those under way, then the rest."""
    rank = Case(
        When(state=State.FAILED, cause_id=None, then=0),
        When(state__in=[State.PENDING, State.UNCONFIRMED], then=1),
        When(state=State.CANCELLED, cause_id=None, then=2),
        When(state=State.SUCCEEDED, then=4),
        default=3,
    )
    return list(flow.jobs.defer("result").order_by(rank, "pk")[:MAX_ROWS])


def _timeline(jobs: list[Job], start: datetime, end: datetime) -> list[Bar]:
    length = max((end - start).total_seconds(), 0.001)

    def place(moment: datetime | None) -> float:
        return min(max(((moment or end) - start).total_seconds() / length, 0), 1) * 99

    def bar(row: Row) -> Bar:
        job = row.job
        moments = job.created_at, job.started_at or job.finished_at, job.finished_at
        return Bar(row, *map(place, moments))

    return list(map(bar, listed(jobs)))
