"""What a judge is given and what it gives back."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

Side = Literal["left", "right", "tie"]

MAX_TEXT = 10_000
_OPPOSITE: dict[str, Side] = {"left": "right", "right": "left", "tie": "tie"}


@dataclass(frozen=True, slots=True)
class Contestant:
    """An entrant as a judge sees it. `data` holds a market's indicators, or a list's columns."""

    name: str
    data: Mapping[str, Any]

    def __getitem__(self, column: str) -> Any:
        return self.data[column]


@dataclass(frozen=True, slots=True)
class Exchange:
    """A request to a model and its reply, kept with the verdict."""

    model: str
    prompt: list[dict[str, str]] = field(default_factory=list)
    reply: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0


@dataclass(frozen=True, slots=True)
class Verdict:
    winner: Side
    reasons: str = ""
    confidence: float | None = None  # From 0 to 1. It is kept, but does not weigh in the ratings.
    exchange: Exchange | None = None

    def __post_init__(self) -> None:
        if self.winner not in _OPPOSITE:
            raise ValueError(f"A winner is 'left', 'right' or 'tie', not {self.winner!r}.")
        if self.confidence is not None and not 0 <= self.confidence <= 1:
            raise ValueError(f"A confidence lies between 0 and 1, unlike {self.confidence!r}.")

    def swapped(self) -> Self:
        return replace(self, winner=_OPPOSITE[self.winner])

    def as_json(self) -> dict[str, Any]:
        """The verdict as it is stored, from which `Verdict(**…)` makes it again."""
        confidence = None if self.confidence is None else float(self.confidence)
        return {"winner": self.winner, "reasons": storable(self.reasons), "confidence": confidence}


class UnreadableAnswer(Exception):
    """The model replied, and may have been paid, but gave no verdict. It is asked again."""

    def __init__(self, problem: str, exchange: Exchange) -> None:
        super().__init__(f"The model's answer is unreadable: {problem}.")
        self.exchange = exchange


def combine(verdicts: Sequence[Verdict]) -> Verdict:
    """One verdict from those of each order. If they disagree, it is a draw."""
    if len(verdicts) == 1:
        return verdicts[0]
    reasons = "\n\n".join(dict.fromkeys(each.reasons for each in verdicts if each.reasons))
    if len({each.winner for each in verdicts}) > 1:
        return Verdict("tie", f"The answer changed with the order shown.\n\n{reasons}".strip())
    stated = [each.confidence for each in verdicts if each.confidence is not None]
    return Verdict(verdicts[0].winner, reasons, statistics.fmean(stated) if stated else None)


def storable(text: str) -> str:
    """A judge's prose, cut to size and without what PostgreSQL refuses.

    `jobs.scrub` is for errors: it would take "the basic approach." for a credential.
    """
    return text[:MAX_TEXT].replace("\0", "").encode(errors="replace").decode()
