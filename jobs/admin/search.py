"""Finding jobs without an index on their handlers or arguments, which would slow every job down.

Ids, keys and flows are found by index. Anything else is looked for in one window of jobs after
another, newest first, so that a page costs the same however many are stored.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from time import monotonic
from typing import Any

from django.db.models import BooleanField, F, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.functions import Now
from django.http import HttpRequest

from jobs import db
from jobs.admin import query
from jobs.admin.page import MAX_ID, as_id, text
from jobs.declare import registry
from jobs.models import Job, Lease, Outbox, Queue, State
from jobs.states import Stage

PAGE = 50
WINDOW = 10_000
# The jobs of one status lie scattered over the table, and so cost more each to read.
SCATTERED_WINDOW = 2_000
# Looking further back takes windows this many times as large, for up to so many seconds.
STRIDE, PATIENCE = 20, 3.0

STATUSES = (
    *("running", "due", "scheduled", "retrying"),
    *("waiting", "unconfirmed", "failed", "cancelled", "succeeded"),
)


@dataclass(frozen=True)
class Found:
    jobs: list[Job]
    # Where the next page starts, or None if nothing older is left.
    before: int | None
    # How many jobs were read, if the search stopped before its page was full.
    looked_at: int = 0


@dataclass(frozen=True)
class Search:
    """The filters of the jobs page. `may_read` lets the words look at arguments and keys."""

    status: str = ""
    handler: str = ""
    queue: str = ""
    flow: int | None = None
    words: str = ""
    may_read: bool = False

    @classmethod
    def of(cls, request: HttpRequest) -> "Search":
        status, flow = text(request, "status"), text(request, "flow")
        if status and status not in STATUSES:
            raise query.BadQuery(f"{status!r} is not a status. They are {', '.join(STATUSES)}.")
        if flow and not as_id(flow):
            raise query.BadQuery(f"{flow!r} is not the number of a flow.")
        names = text(request, "handler"), text(request, "queue")
        may_read = request.user.has_perm("jobs.view_arguments")
        return cls(status, *names, as_id(flow), text(request, "q").strip(), may_read)

    def __str__(self) -> str:
        """Without the words, which may quote arguments."""
        named = {"handler": self.handler, "queue": self.queue, "flow": self.flow}
        parts = [self.status, *(f"{name} {value}" for name, value in named.items() if value)]
        return ", ".join(filter(None, [*parts, "a search" if self.words else ""])) or "all jobs"

    def page(self, before: int | None = None, *, is_deep: bool = False) -> Found:
        """Exact matches come first, on the first page."""
        exact = [] if before else list(self._exact()[:PAGE])
        jobs: list[Job] = []
        deadline, looked_at = monotonic() + is_deep * PATIENCE, 0
        for window, size, edge in self._windows(before or MAX_ID, STRIDE if is_deep else 1):
            jobs += islice(self._matches(window, PAGE + 1), PAGE + 1 - len(jobs))
            looked_at += size
            if len(jobs) > PAGE:
                return Found(exact + jobs[:PAGE], jobs[PAGE - 1].pk)
            if edge and monotonic() >= deadline:
                return Found(exact + jobs, edge, looked_at)
        return Found(exact + jobs, None)

    def ids(self, before: int = MAX_ID) -> Iterator[int]:
        """Every match, however far back."""
        yield from self._exact().filter(pk__lt=before).values_list("pk", flat=True)
        for window, _, _ in self._windows(before, STRIDE):
            if self._query.checks:
                yield from (job.pk for job in self._matches(window, 1000))
            else:
                yield from self._sieved(window).values_list("pk", flat=True)

    @property
    def _query(self) -> query.Query:
        return query.parse(self.words, may_read=self.may_read)

    def _filtered(self) -> QuerySet[Job]:
        named = {"handler": self.handler, "queue": self.queue, "flow_id": self.flow}
        given = {name: value for name, value in named.items() if value}
        return Job.objects.filter(_has_status(self.status), **given).defer("result", "progress")

    def _exact(self) -> QuerySet[Job]:
        exact = self._query.exact
        return self._filtered().filter(exact).order_by(_NEWEST) if exact else Job.objects.none()

    def _sieved(self, window: Q) -> QuerySet[Job]:
        asked = self._query
        return self._filtered().filter(window, asked.sieve, ~asked.exact).order_by("-pk")

    def _matches(self, window: Q, batch: int) -> Iterator[Job]:
        asked, before = self._query, MAX_ID
        while True:
            with db.transaction():
                jobs = list(self._sieved(window).filter(pk__lt=before)[:batch])
            yield from (job for job in jobs if asked.confirms(job.handler, job.arguments))
            if len(jobs) < batch:
                return
            before = jobs[-1].pk

    def _windows(self, before: int, stride: int) -> Iterator[tuple[Q, int, int | None]]:
        """Each window's condition, its size, and its lowest id unless it is the last."""
        pool, edge = self._pool(), before
        while edge:
            with db.transaction():
                if pool is None:
                    size, older = stride * WINDOW, Job.objects.filter(pk__lt=edge).order_by("-pk")
                    last = list(older.values_list("pk", flat=True)[size - 1 : size + 1])
                    lowest = last[0] if len(last) == 2 else 0
                    window = Q(pk__gte=lowest, pk__lt=edge)
                else:
                    size = stride * SCATTERED_WINDOW
                    ids = list(pool.filter(pk__lt=edge).values_list("pk", flat=True)[: size + 1])
                    lowest = ids[size - 1] if len(ids) > size else 0
                    window = among(ids[:size])
            yield window, size, lowest or None
            edge = lowest

    def _pool(self) -> QuerySet[Any] | None:
        """The smallest set that an index knows to hold every match, newest first."""
        if indexed := self._query.indexed & (Q(flow_id=self.flow) if self.flow else Q()):
            return Job.objects.filter(indexed, _has_status(self.status)).order_by(_NEWEST)
        if self.status in ("", State.SUCCEEDED):
            return None
        if self.status == "running" or self.status in State.values:
            return Job.objects.filter(_has_status(self.status)).order_by("-pk")
        known = {*registry.queue_names(), *Queue.objects.values_list("name", flat=True)}
        outbox = Outbox.objects.filter(queue__in=[self.queue] if self.queue else known)
        if self.status == "due":
            is_due = Q(stage__gt=Stage.SCHEDULED) | Q(stage=Stage.SCHEDULED, due_at__lte=Now())
            return outbox.filter(is_due).order_by("-pk")
        return outbox.filter(stage=Stage.SCHEDULED).order_by("-pk")


# Sorting by an expression keeps the planner from walking the whole primary key for its order.
_NEWEST = 0 - F("pk")


def among(job_ids: list[int]) -> Q:
    """`pk__in`, but several times faster for thousands of ids."""
    return Q(RawSQL("jobs_job.id = ANY(%s::bigint[])", [db.numbers(job_ids)], BooleanField()))


def _has_status(status: str) -> Q:
    """`jobs.ui.status` as a condition, except that "scheduled" takes in "retrying"."""
    if not status or status in State.values:
        return Q(state=status) if status else Q()
    is_pending = Q(state=State.PENDING)
    if status == "scheduled":
        return is_pending & Q(due_at__gt=Now())
    if status == "retrying":
        return is_pending & Q(due_at__gt=Now(), attempts__gt=F("forgiven"))
    is_held = among([pk for ids in Lease.objects.values_list("job_ids", flat=True) for pk in ids])
    return is_pending & (is_held if status == "running" else ~is_held & Q(due_at__lte=Now()))
