"""Checks a request and works out its cost, before anything is stored."""

import json
import random
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from tournaments.errors import InputError, quote, some
from tournaments.formats import FORMATS, Length
from tournaments.indicators import measure
from tournaments.judges.registry import Judge
from tournaments.reading.entrants import read_entrants
from tournaments.reading.hints import Hints
from tournaments.reading.things import Entry

MAX_ENTRANTS = 100_000
MAX_COMPARISONS = 5_000_000
MAX_ROUNDS = 200
MAX_NAME = 500
MAX_DATA = 100_000  # Characters of JSON for one entrant.
MAX_CRITERION = 10_000
DEFAULT_TOP = 10


@dataclass(frozen=True, slots=True)
class Rules:
    """How a tournament is to be played. `tournaments.plan` describes each."""

    judge: Judge
    format: str
    criterion: str
    both_orders: bool
    rounds: int | None
    top: int | None
    budget: int | None
    void_share: float
    seed: int
    since: date | None
    until: date | None
    min_coverage: float

    def __post_init__(self) -> None:
        for is_wrong, problem in self._objections():
            if is_wrong:
                raise InputError(problem)
        if self.judge.check:
            self.judge.check()

    @property
    def calls_per_comparison(self) -> int:
        return 2 if self.both_orders else 1

    def _objections(self) -> list[tuple[object, str]]:
        judge, calls = self.judge, self.calls_per_comparison
        return [
            (self.format not in FORMATS, f"The format must be one of {', '.join(FORMATS)}."),
            (
                judge.takes_criterion and not self.criterion,
                f"The {judge.name} judge needs a criterion: what makes one entrant the better?",
            ),
            (
                self.criterion and not judge.takes_criterion,
                f"The {judge.name} judge takes no criterion. The llm judge does.",
            ),
            (
                len(self.criterion) > MAX_CRITERION,
                f"A criterion may have {MAX_CRITERION:,} characters.",
            ),
            (
                self.rounds is not None and not 1 <= self.rounds <= MAX_ROUNDS,
                f"The rounds must number from 1 to {MAX_ROUNDS}.",
            ),
            (self.top is not None and self.format != "top-k", "Only the top-k format takes a top."),
            (
                self.budget is not None and not calls <= self.budget < 2**63,
                f"The budget must pay for at least one comparison, which takes {calls}.",
            ),
            (not 0 <= self.void_share <= 0.5, "The share of void comparisons must be 0 to 0.5."),
            (
                self.void_share and self.format == "knockout",
                "A knockout cannot allow void comparisons, because someone has to go through.",
            ),
            (not 0 <= self.seed < 2**63, f"The seed must be from 0 to {2**63 - 1}."),
            (not 0 <= self.min_coverage <= 1, "The least coverage must be from 0 to 1."),
            (
                self.since and self.until and self.since.toordinal() > self.until.toordinal(),
                f"The window starts on {self.since}, after its end on {self.until}.",
            ),
        ]


@dataclass(frozen=True, slots=True)
class Plan:
    rules: Rules
    entrants: list[Entry]  # In seed order.
    set_aside: list[Entry]
    length: Length
    window: str
    notes: list[str]

    @property
    def calls(self) -> int:
        """The judge's calls if none has to be repeated and the budget allows them."""
        return self.length.comparisons * self.rules.calls_per_comparison


def make_plan(inputs: Any, rules: Rules, hints: Hints) -> Plan:
    """Read and seed the entrants, and have the format say how long they will take."""
    entries, window, notes = _read(inputs, rules, hints)
    _check_sizes(entries)
    set_aside = [entry for entry in entries if entry.set_aside]
    field = _seeded([entry for entry in entries if not entry.set_aside], rules.seed)
    if len(field) < 2:
        reasons = "".join(f"\n{entry.name}: {entry.set_aside}" for entry in set_aside[:10])
        raise InputError(
            f"A tournament needs two entrants, and there is {'one' if field else 'none'}.{reasons}"
        )

    if rules.format == "top-k":
        rules = replace(rules, top=_top(rules.top, len(field)))
    affordable = rules.budget and rules.budget // rules.calls_per_comparison
    length = FORMATS[rules.format].length(len(field), rules.rounds, affordable)
    if length.comparisons > MAX_COMPARISONS or length.rounds > MAX_ROUNDS:
        raise InputError(
            f"That would take {length.comparisons:,} comparisons in {length.rounds:,} rounds; the "
            f"most is {MAX_COMPARISONS:,} in {MAX_ROUNDS}. Choose Swiss, or fewer rounds."
        )
    return Plan(rules, field, set_aside, length, window, notes)


def _read(inputs: Any, rules: Rules, hints: Hints) -> tuple[list[Entry], str, list[str]]:
    """The entries, the window in words (empty for a list), and notes on the files."""
    indicator = rules.judge.indicator
    read = read_entrants(inputs, hints, only_prices=bool(indicator))
    if read.markets is None:
        if read.things and (rules.since or rules.until):
            raise InputError("A window applies to price files, but these entrants are a list.")
        return read.things, "", read.notes

    window, entries = measure(read.markets, rules.since, rules.until, rules.min_coverage)
    too_few = f"Its prices are too few, or too flat, to give a figure for {indicator}."
    return (
        [
            replace(entry, set_aside=too_few) if entry.data.get(indicator, 0) is None else entry
            for entry in entries
        ],
        str(window),
        read.notes,
    )


def _check_sizes(entries: list[Entry]) -> None:
    if len(entries) > MAX_ENTRANTS:
        raise InputError(f"There are {len(entries):,} entrants; the most is {MAX_ENTRANTS:,}.")
    if long := [quote(entry.name) for entry in entries if len(entry.name) > MAX_NAME]:
        raise InputError(
            f"A name may have {MAX_NAME} characters, and these have more: {some(long)}. "
            "Add a short name column, and keep the text in another."
        )
    for entry in entries:
        if entry.place and len(json.dumps(entry.data, ensure_ascii=False)) > MAX_DATA:
            raise InputError(f"{entry.place}: an entrant may have {MAX_DATA:,} characters of data.")


def _seeded(entries: list[Entry], seed: int) -> list[Entry]:
    """Those with a seed of their own first, the rest by lot. The order of input plays no part."""
    drawn = sorted(entries, key=lambda entry: entry.name)
    random.Random(seed).shuffle(drawn)
    return sorted(drawn, key=lambda entry: (entry.seed is None, entry.seed))


def _top(given: int | None, size: int) -> int:
    if given is not None and not 1 <= given < size:
        raise InputError(f"With {size:,} entrants, the top must be from 1 to {size - 1:,}.")
    return given or min(DEFAULT_TOP, size // 2)
