"""Counting runs by minute, so that no chart or metric has to read the jobs."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise
from operator import attrgetter

import msgspec

from jobs import db
from jobs.models import Rollup
from jobs.run.job import RunningJob
from jobs.run.outcomes import Report
from jobs.states import FINAL, State

_SUM = "ARRAY(SELECT a + b FROM unnest(old.{0}, excluded.{0}) AS _(a, b))"
_ADD = f"""
INSERT INTO jobs_rollup AS old (minute, queue, handler, succeeded, did_nothing, retried, failed,
                                waits, runs, wait_seconds, run_seconds, succeeded_at)
SELECT minute, queue, handler, succeeded, did_nothing, retried, failed,
       waits, runs, wait_seconds, run_seconds, CASE WHEN succeeded > 0 THEN now() END
FROM unnest(ARRAY[%(all_time)s, date_trunc('minute', now())]) AS minute,
     json_to_recordset(%(counts)s) AS _(
         queue text, handler text, succeeded bigint, did_nothing bigint, retried bigint,
         failed bigint, waits bigint[], runs bigint[], wait_seconds float8, run_seconds float8)
ORDER BY 1, 2, 3
ON CONFLICT (minute, queue, handler) DO UPDATE SET
    succeeded = old.succeeded + excluded.succeeded,
    did_nothing = old.did_nothing + excluded.did_nothing,
    retried = old.retried + excluded.retried,
    failed = old.failed + excluded.failed,
    waits = {_SUM.format("waits")},
    runs = {_SUM.format("runs")},
    wait_seconds = old.wait_seconds + excluded.wait_seconds,
    run_seconds = old.run_seconds + excluded.run_seconds,
    succeeded_at = greatest(old.succeeded_at, excluded.succeeded_at)
"""


def _empty_histogram() -> list[int]:
    return [0] * (len(Rollup.BUCKETS) + 1)


class Counts(msgspec.Struct):
    queue: str
    handler: str
    succeeded: int = 0
    did_nothing: int = 0
    retried: int = 0
    failed: int = 0
    waits: list[int] = msgspec.field(default_factory=_empty_histogram)
    runs: list[int] = msgspec.field(default_factory=_empty_histogram)
    wait_seconds: float = 0
    run_seconds: float = 0

    def time(self, jobs: Sequence[RunningJob]) -> None:
        self.wait_seconds += _spread([job.waited for job in jobs], self.waits)
        self.run_seconds += _spread([job.seconds for job in jobs], self.runs)


class Tally:
    """One worker's counts since it last wrote them."""

    def __init__(self) -> None:
        self._counts: dict[tuple[str, str], Counts] = {}

    def add(self, queue: str, reports: Sequence[Report]) -> None:
        committed = [job for report in reports for job in report.committed]
        succeeded = [job for report in reports for job in report.succeeded]
        succeeded += [job for job in committed if not job.outcome]
        for handler, jobs in _by_handler(succeeded).items():
            self._of(queue, handler).succeeded += len(jobs)
            self._of(queue, handler).time(jobs)
        others = [job for report in reports for job in report.others]
        others += [job for job in committed if job.outcome]
        for handler, jobs in _by_handler(others).items():
            counts = self._of(queue, handler)
            counts.time(jobs)
            for outcome in (job.outcome for job in jobs if job.outcome):
                counts.did_nothing += outcome.did_nothing
                counts.succeeded += outcome.state == State.SUCCEEDED and not outcome.did_nothing
                counts.failed += outcome.state == State.FAILED
                counts.retried += outcome.spends_attempt and outcome.state not in FINAL

    def write(self) -> None:
        if self._counts:
            counts = msgspec.json.encode(list(self._counts.values())).decode()
            db.query(_ADD, counts=counts, all_time=Rollup.ALL_TIME)
            self._counts.clear()

    def _of(self, queue: str, handler: str) -> Counts:
        if (queue, handler) not in self._counts:
            self._counts[queue, handler] = Counts(queue, handler)
        return self._counts[queue, handler]


def _by_handler(jobs: Sequence[RunningJob]) -> dict[str, list[RunningJob]]:
    found: dict[str, list[RunningJob]] = defaultdict(list)
    for handler, run in groupby(jobs, attrgetter("handler")):
        found[handler] += run
    return found


def _spread(seconds: list[float], histogram: list[int]) -> float:
    """Add durations to a histogram, and return their sum."""
    seconds.sort()
    edges = [0, *(bisect_right(seconds, bound) for bound in Rollup.BUCKETS), len(seconds)]
    for bucket, (start, end) in enumerate(pairwise(edges)):
        histogram[bucket] += end - start
    return sum(seconds)
