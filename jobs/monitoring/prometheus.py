"""Metrics of the whole system, read from the database. Any web process gives the same answer."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from typing import TypeVar

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from jobs.declare import registry
from jobs.models import Rollup, Schedule, Worker
from jobs.operate import depths, failures, health
from jobs.operate.report import QueueStatus

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Labels = TypeVar("Labels", bound=tuple[str, ...])

_OUTCOMES = ("succeeded", "did_nothing", "retried", "failed")
_BOUNDS = [*(str(float(bound)) for bound in Rollup.BUCKETS), "+Inf"]


def scrape() -> bytes:
    return generate_latest(_Waybill())


class _Waybill(Collector):
    def collect(self) -> Iterator[Metric]:
        queues, groups = depths.queues(), failures.groups()
        yield from _of_queues(queues)
        yield from _of_runs(_all_time())
        yield from _of_health(health.problems(queues, groups), groups)


def _of_queues(queues: list[QueueStatus]) -> Iterator[Metric]:
    depth = {
        (queue.name, status): getattr(queue, status)
        for queue in queues
        for status in ("due", "scheduled", "running")
    }
    yield _gauge(
        "queue_jobs", "Unfinished jobs. Large counts are estimates.", "queue status", depth
    )
    ages = {(one.name,): one.oldest_due.total_seconds() if one.oldest_due else 0 for one in queues}
    yield _gauge(
        "queue_oldest_due_seconds", "How long the oldest due job has waited.", "queue", ages
    )
    serving = {(queue.name,): queue.workers for queue in queues}
    yield _gauge("queue_workers", "Live worker processes that serve the queue.", "queue", serving)
    paused = {(queue.name,): queue.pause is not None for queue in queues}
    yield _gauge("queue_paused", "1 while the queue is paused.", "queue", paused)
    yield _gauge("workers", "Live worker processes.", "", {(): Worker.objects.live().count()})


def _of_runs(totals: Iterable[Rollup]) -> Iterator[Metric]:
    names = ["queue", "handler"]
    outcomes = CounterMetricFamily("waybill_runs", "Runs by outcome.", labels=[*names, "outcome"])
    waits = HistogramMetricFamily("waybill_wait_seconds", "From due to started.", labels=names)
    runs = HistogramMetricFamily("waybill_run_seconds", "From started to ended.", labels=names)
    for row in totals:
        labels = [row.queue, row.handler]
        for outcome in _OUTCOMES:
            outcomes.add_metric([*labels, outcome], getattr(row, outcome) or 0)
        if row.waits:
            waits.add_metric(labels, _buckets(row.waits), row.wait_seconds)
            runs.add_metric(labels, _buckets(row.runs), row.run_seconds)
    yield from (outcomes, waits, runs)


def _of_health(problems: list[health.Problem], groups: list[failures.Group]) -> Iterator[Metric]:
    yield _gauge(
        "healthy", "1 unless a problem is an error.", "", {(): health.is_healthy(problems)}
    )
    current = {(one.kind, one.subject, one.severity): 1 for one in problems}
    yield _gauge("problem", "1 for each problem on the overview.", "kind subject severity", current)
    given_up: dict[tuple[str], int] = {}
    for group in groups:
        given_up[group.cause.handler,] = given_up.get((group.cause.handler,), 0) + group.given_up
    yield _gauge("failed_jobs", "Jobs that gave up and were not dismissed.", "handler", given_up)
    successes = {
        (schedule.name,): schedule.succeeded_at.timestamp() if schedule.succeeded_at else 0
        for schedule in Schedule.objects.filter(is_retired=False)
    }
    text = "When the schedule last succeeded, or 0."
    yield _gauge("schedule_last_success_timestamp_seconds", text, "schedule", successes)


def _all_time() -> Iterable[Rollup]:
    """Handlers that have not run are there with zeros, or Prometheus would miss their first run."""
    declared = {(one.options.queue, one.name) for one in registry.handlers.values()}
    rows = {(queue, name): Rollup(queue=queue, handler=name) for queue, name in sorted(declared)}
    rows |= {(row.queue, row.handler): row for row in Rollup.objects.filter(minute=Rollup.ALL_TIME)}
    return rows.values()


def _gauge(name: str, text: str, labels: str, values: Mapping[Labels, float]) -> Metric:
    gauge = GaugeMetricFamily(f"waybill_{name}", text, labels=labels.split())
    for key, value in values.items():
        gauge.add_metric(key, value)
    return gauge


def _buckets(histogram: list[int]) -> list[tuple[str, int]]:
    return list(zip(_BOUNDS, accumulate(histogram), strict=True))
