"""Runs over time, as bars."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from jobs.operate.runs import Period, Runs
from jobs.ui import duration
from jobs.values import counted

HEIGHT = 100


@dataclass(frozen=True)
class Measure:
    # The tone of each stacked part, from the bottom, and the attribute of `Runs` that it draws.
    parts: dict[str, str]
    spell: Callable[[float], str]
    describe: Callable[[Runs], str]


MEASURES = {
    "outcomes": Measure(
        {"busy": "fine", "bad": "errors"},
        lambda count: counted(round(count), "run"),
        lambda runs: f"{runs.fine:,} succeeded, {runs.errors:,} failed",
    ),
    "wait": Measure({"idle": "mean_wait"}, duration, lambda runs: duration(runs.mean_wait)),
    "run": Measure({"idle": "mean_run"}, duration, lambda runs: duration(runs.mean_run)),
}


def bars(series: list[Runs], period: Period, name: str) -> dict[str, Any]:
    """The context of "parts/chart.html". A slot without runs is a gap."""
    measure = MEASURES[name]
    values = [[getattr(slot, part) for part in measure.parts.values()] for slot in series]
    peak = max(map(sum, values))
    spelling = "%H:%M" if (period.end - period.start).days <= 1 else "%a %H:%M"
    starts = [timezone.localtime(period.start + n * period.step) for n in range(period.slots)]
    times = [start.strftime(spelling) for start in starts]
    drawn = []
    for index, (slot, parts) in enumerate(zip(series, values, strict=True)):
        y, text = float(HEIGHT), f"{times[index]}: {measure.describe(slot)}"
        for tone, value in zip(measure.parts, parts, strict=True):
            if value:
                height = max(HEIGHT * value / peak, 1.5)
                y -= height
                drawn.append((tone, 10 * index + 1, f"{y:.1f}", f"{height:.1f}", text))
    return {
        "bars": drawn,
        "width": 10 * period.slots,
        "peak": measure.spell(peak) if peak else "",
        "times": [times[0], times[len(times) // 2], "now"],
    }
