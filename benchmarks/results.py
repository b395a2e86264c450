"""The figures of a run, and the ratios between them."""

import statistics
from collections.abc import Iterator, Sequence

import msgspec

WAYBILL = "Waybill"


class Spread(msgspec.Struct):
    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(statistics.median(values), min(values), max(values))


class Series(msgspec.Struct):
    """One figure per repeat."""

    work: str
    system: str
    unit: str
    values: list[float]

    @property
    def is_rate(self) -> bool:
        return self.unit.endswith("/s")


class Comparison(msgspec.Struct):
    ours: str
    work: str
    system: str
    must: float | None
    aim: float | None

    @property
    def against(self) -> str:
        if self.work == self.ours:
            return self.system
        return self.work if self.system == WAYBILL else f"{self.system}: {self.work}"


class Ratio(msgspec.Struct):
    """How many times better Waybill did."""

    work: str
    against: str
    times: Spread
    must: float | None
    aim: float | None

    @property
    def is_short(self) -> bool:
        return self.must is not None and self.times.median < self.must

    @property
    def verdict(self) -> str:
        if self.is_short:
            return "SHORT"
        if self.aim is not None and self.times.median >= self.aim:
            return "aim met"
        return "" if self.must is None else "holds"


class Results(msgspec.Struct):
    series: list[Series] = []
    comparisons: list[Comparison] = []
    versions: dict[str, str] = {}
    failures: list[str] = []

    def add(self, work: str, system: str, value: float, unit: str) -> None:
        if series := self.find(work, system):
            series.values.append(value)
        else:
            self.series.append(Series(work, system, unit, [value]))

    def find(self, work: str, system: str) -> Series | None:
        return next((s for s in self.series if (s.work, s.system) == (work, system)), None)

    def merge(self, other: "Results") -> None:
        self.series += other.series
        self.comparisons += other.comparisons
        self.versions |= other.versions
        self.failures += other.failures

    def ratios(self) -> Iterator[Ratio]:
        """One ratio per repeat, summarised. A side that was not measured gives no ratio."""
        for wanted in self.comparisons:
            ours, theirs = self.find(wanted.ours, WAYBILL), self.find(wanted.work, wanted.system)
            if ours and theirs:
                pairs = zip(ours.values, theirs.values, strict=False)
                times = [a / b if ours.is_rate else b / a for a, b in pairs]
                yield Ratio(wanted.ours, wanted.against, Spread.of(times), wanted.must, wanted.aim)
