"""Small values that people write by hand: durations, rates and names."""

import hashlib
import math
import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Self, TypeAlias

Duration: TypeAlias = float | timedelta

LONGEST = timedelta(days=36_500).total_seconds()
MAX_NAME = 200

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_SPELLINGS = {"sec": "s", "second": "s", "min": "m", "minute": "m", "hour": "h", "day": "d"}
_RATE = re.compile(r"([0-9]{1,9}) ?(?:/|per) ?([0-9]{1,6}(?:\.[0-9]{1,3})?)? ?([a-z]{1,7})")


def seconds(duration: Duration, name: str, *, clamp: bool = False) -> float:
    """A duration in seconds. A negative or absurd one is refused or, with `clamp`, bounded."""
    if isinstance(duration, timedelta):
        duration = duration.total_seconds()
    if not isinstance(duration, int | float) or math.isnan(duration):
        raise ValueError(f"{name} must be seconds or a timedelta, not {duration!r}.")
    if not clamp and not 0 <= duration <= LONGEST:
        raise ValueError(f"{name} must be between 0 seconds and 100 years, not {duration!r}.")
    return float(min(max(duration, 0), LONGEST))


@dataclass(frozen=True)
class Rate:
    """At most `count` starts in any window of `period` seconds."""

    count: int
    period: float

    @classmethod
    def parse(cls, text: str) -> Self:
        if match := _RATE.fullmatch(" ".join(str(text).lower().split())):
            count, multiple, word = match.groups()
            unit = _UNITS.get(_SPELLINGS.get(word.removesuffix("s"), word), 0)
            period = float(multiple or 1) * unit
            if int(count) > 0 and 0 < period <= LONGEST:
                return cls(int(count), period)
        raise ValueError(f'{text!r} is not a rate. Write it like "8/s", "100/m" or "5/10s".')


def label(text: object, name: str) -> str:
    """A key or group as it is stored. A long one keeps its start and ends in its digest."""
    value = str(text)
    if not value or storable(value) != value:
        raise ValueError(f"The {name} must be text that is not empty and has no NUL character.")
    if len(value) <= MAX_NAME:
        return value
    digest = hashlib.sha256(value.encode()).hexdigest()
    return f"{value[: MAX_NAME - len(digest) - 1]}#{digest}"


def storable(text: str) -> str:
    """The text with what PostgreSQL cannot hold, NUL and lone surrogates, written as escapes."""
    return text.replace("\0", "\\x00").encode(errors="backslashreplace").decode()


def counted(count: int, noun: str) -> str:
    """Such as "1 job" or "1,200 jobs"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_words(duration: timedelta) -> str:
    """A duration for a sentence, such as "45 s" or "3 h"."""
    total = abs(duration.total_seconds())
    for unit, size in [("d", 86_400), ("h", 3600), ("min", 60)]:
        if total >= 2 * size:
            return f"{total / size:.0f} {unit}"
    return f"{total:.0f} s" if total >= 1 else f"{total:.2g} s"
