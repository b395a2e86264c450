"""How to write a scenario. Any module in `benchmarks/scenarios` may declare some:

    @scenario("mail", needs=["one-row"])
    def mail(bench: Bench) -> None:
        count = bench.size(20_000)
        for _ in bench.repeats:
            ...  # do the work, and check that all of it was done
            bench.record("Send mail", count / seconds, unit="messages/s")
        bench.compare("Send mail", "Dramatiq", work="One-row jobs", must=1, aim=2)

A scenario runs in a process of its own, with Django set up, on a freshly migrated database and an
empty Redis. Its child processes share them, and its workers see the handlers of its module.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .results import WAYBILL, Comparison, Results


@dataclass
class Bench:
    """`folder` is for temporary files. `quick` asks for sizes that only prove that things run."""

    folder: Path
    quick: bool
    repeats: range
    results: Results = field(default_factory=Results)

    def size(self, full: int, quick: int | None = None) -> int:
        return (quick or max(full // 50, 2)) if self.quick else full

    def record(self, work: str, value: float, *, unit: str, system: str = WAYBILL) -> None:
        """Add one repeat's figure. More is better in a unit that ends in "/s", else less is."""
        self.results.add(work, system, value, unit)

    def compare(
        self,
        ours: str,
        system: str = WAYBILL,
        *,
        work: str | None = None,
        must: float | None = None,
        aim: float | None = None,
    ) -> None:
        """Report how many times better Waybill is at `ours` than `system` is at `work`.

        `work` defaults to the same work. "Within 1.25x" is `must=1 / 1.25`.
        """
        self.results.comparisons.append(Comparison(ours, work or ours, system, must, aim))


Function = Callable[[Bench], None]


@dataclass(frozen=True)
class Scenario:
    name: str
    function: Function
    needs: Sequence[str]
    only_jobs: bool


SCENARIOS: dict[str, Scenario] = {}


def scenario(
    name: str, *, needs: Sequence[str] = (), only_jobs: bool = False
) -> Callable[[Function], Function]:
    """`needs` names scenarios whose figures this one is compared with, so that they run too.

    `only_jobs` runs it in a project that has `jobs` and nothing else.
    """

    def register(function: Function) -> Function:
        SCENARIOS[name] = Scenario(name, function, needs, only_jobs)
        return function

    return register
