"""How runs went over a stretch of time, summed from the rollups."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Literal

from django.utils import timezone

from jobs import db
from jobs.models import Rollup

_BUCKETS = range(1, len(Rollup.BUCKETS) + 2)
_COUNTS = """sum(succeeded)::bigint, sum(did_nothing)::bigint, sum(retried)::bigint,
             sum(failed)::bigint, sum(wait_seconds), sum(run_seconds)"""
_HISTOGRAMS = ", ".join(
    f"ARRAY[{', '.join(f'sum({column}[{n}])' for n in _BUCKETS)}]::bigint[]"
    for column in ("waits", "runs")
)
_TOTALS = f"""
SELECT {{by}}, {_COUNTS}, {_HISTOGRAMS} FROM jobs_rollup WHERE minute >= %(start)s GROUP BY 1
"""
_SERIES = f"""
SELECT {{by}}, div(extract(epoch FROM minute - %(start)s)::numeric, %(step)s)::int, {_COUNTS},
       ARRAY[sum((SELECT sum(count) FROM unnest(runs) AS count))]::bigint[]
FROM jobs_rollup WHERE minute >= %(start)s AND minute < %(end)s GROUP BY 1, 2
"""

By = Literal["queue", "handler"]


@dataclass
class Runs:
    """Sums of rollups. `waits` and `runs` are histograms over `Rollup.BUCKETS`."""

    succeeded: int = 0
    did_nothing: int = 0
    retried: int = 0
    failed: int = 0
    wait_seconds: float = 0
    run_seconds: float = 0
    waits: list[int] = field(default_factory=list)
    runs: list[int] = field(default_factory=list)

    @property
    def fine(self) -> int:
        return self.succeeded + self.did_nothing

    @property
    def errors(self) -> int:
        return self.retried + self.failed

    @property
    def count(self) -> int:
        return self.fine + self.errors

    @property
    def mean_wait(self) -> float:
        return self.wait_seconds / (sum(self.waits) or 1)

    @property
    def mean_run(self) -> float:
        return self.run_seconds / (sum(self.waits) or 1)


@dataclass(frozen=True)
class Period:
    """`slots` steps of whole minutes, of which the last holds the present."""

    start: datetime
    step: timedelta
    slots: int

    @classmethod
    def last(cls, minutes: int, slots: int = 1) -> "Period":
        end = timezone.now().replace(second=0, microsecond=0) + timedelta(minutes=1)
        return cls(end - timedelta(minutes=minutes), timedelta(minutes=minutes // slots), slots)

    @property
    def end(self) -> datetime:
        return self.start + self.slots * self.step

    def totals(self, by: By) -> dict[str, Runs]:
        rows = db.tuned_query(_TOTALS.format(by=by), start=self.start)
        return {name: Runs(*sums) for name, *sums in rows}

    def series(self, by: By) -> dict[str, list[Runs]]:
        """Each slot's runs, with their histograms reduced to a count."""
        bounds = {"start": self.start, "end": self.end, "step": int(self.step.total_seconds())}
        found: dict[str, list[Runs]] = {}
        for name, slot, *sums in db.tuned_query(_SERIES.format(by=by), **bounds):
            if name not in found:
                found[name] = self.blank()
            found[name][slot] = Runs(*sums)
        return found

    def blank(self) -> list[Runs]:
        return [Runs()] * self.slots


def percentile(histogram: Iterable[int], share: float) -> float | None:
    """The bound, in seconds, that this share of the durations stayed within."""
    totals = list(accumulate(histogram))
    if not any(totals):
        return None
    bounds = zip((*Rollup.BUCKETS, float("inf")), totals, strict=True)
    return next(bound for bound, total in bounds if total >= share * totals[-1])
