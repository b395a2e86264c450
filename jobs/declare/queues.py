"""Queues and their limits."""

import re
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

from jobs.declare import registry
from jobs.values import Duration, Rate, seconds

LIMITS = ("concurrency", "rate", "group_concurrency", "group_rate")


@dataclass(frozen=True)
class Policy:
    """A queue's limits, which hold across all workers."""

    concurrency: int | None = None
    rate: str | None = None
    group_concurrency: int | None = None
    group_rate: str | None = None
    ordered: bool = False
    lease: float = 30.0

    def __post_init__(self) -> None:
        for name in ("concurrency", "group_concurrency"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and 1 <= value <= 10**9):
                raise ValueError(f"{name} must be a whole number from 1 up, not {value!r}.")
        if self.lease < 1:
            raise ValueError(f"lease must be at least 1 second, not {self.lease!r}.")
        _ = self.starts, self.group_starts

    @cached_property
    def starts(self) -> Rate | None:
        return None if self.rate is None else Rate.parse(self.rate)

    @cached_property
    def group_starts(self) -> Rate | None:
        return None if self.group_rate is None else Rate.parse(self.group_rate)

    @property
    def limits_groups(self) -> bool:
        return bool(self.group_concurrency or self.group_rate or self.ordered)

    @property
    def is_limited(self) -> bool:
        return bool(self.concurrency or self.rate or self.limits_groups)

    @property
    def is_rated(self) -> bool:
        return bool(self.rate or self.group_rate)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Policy":
        """During a deploy, the row may hold limits that only newer code knows."""
        return cls(
            **{field.name: stored[field.name] for field in fields(cls) if field.name in stored}
        )

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def queue(
    name: str,
    *,
    concurrency: int | None = None,
    rate: str | None = None,
    group_concurrency: int | None = None,
    group_rate: str | None = None,
    ordered: bool = False,
    lease: Duration = Policy.lease,
) -> None:
    """Declare a queue. `migrate` writes its policy to the database, where workers read it."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,99}", name):
        raise ValueError(f"A queue's name is up to 100 letters, digits and _.:- but not {name!r}.")
    policy = Policy(
        concurrency, rate, group_concurrency, group_rate, ordered, seconds(lease, "lease")
    )
    if registry.queues.setdefault(name, policy) != policy:
        registry.conflicts.append(f"The queue {name!r} is declared twice, with different limits.")
