"""The options of a handler, and those of one call to it."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from django.apps import apps
from django.utils import timezone

from jobs.declare import registry
from jobs.states import OnFailure
from jobs.values import Duration, label, seconds

if TYPE_CHECKING:
    from jobs.models import Job

Backoff: TypeAlias = Callable[[int], Duration]
MAX_PRIORITY = 1_000_000


def exponential(attempt: int, chance: Callable[[], float] = random.random) -> float:
    """Seconds to wait after a failed attempt: up to 2, 4, 8 and so on to an hour, at least half."""
    return min(2.0 ** min(attempt, 12), 3600) * (1 + chance()) / 2


class HandlerOptions(TypedDict, total=False):
    queue: str
    once_per: Sequence[str]
    group_by: Sequence[str]
    atomic: bool
    max_attempts: int
    timeout: Duration
    priority: int
    backoff: Backoff
    expires_after: Duration
    former_names: Sequence[str]
    keep_key: Duration
    throttle: Duration
    debounce: Duration


@dataclass(frozen=True)
class Options:
    """`HandlerOptions` once they are checked, with durations in seconds."""

    queue: str = "default"
    once_per: tuple[str, ...] | None = None
    group_by: tuple[str, ...] = ()
    atomic: bool = False
    max_attempts: int = 10
    timeout: float = 600.0
    priority: int = 0
    backoff: Backoff = field(default=exponential, repr=False)
    expires_after: float | None = None
    former_names: tuple[str, ...] = ()
    keep_key: float | None = None
    throttle: float | None = None
    debounce: float | None = None

    @classmethod
    def clean(cls, given: HandlerOptions) -> "Options":
        values: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        for name, value in values.items():
            if name not in HandlerOptions.__annotations__:
                known = HandlerOptions.__annotations__
                hint = registry.advice(name, known, f"They are: name, {', '.join(known)}.")
                raise TypeError(f"A handler has no option {name!r}. {hint}")
            if name == "backoff" and not callable(value):
                raise ValueError("backoff must be a function, such as lambda attempt: 30.")
            if name in ("once_per", "group_by", "former_names"):
                values[name] = (value,) if isinstance(value, str) else tuple(value)
            elif name in ("timeout", "expires_after", "keep_key", "throttle", "debounce"):
                values[name] = seconds(value, name)
                if not values[name] and name != "keep_key":
                    raise ValueError(f"{name} must be more than 0 seconds.")
        if len(values.keys() & {"keep_key", "throttle", "debounce"}) > 1:
            raise ValueError("A handler takes only one of keep_key, throttle and debounce.")
        if values.keys() & {"throttle", "debounce"}:
            values.setdefault("once_per", ())
        options = cls(**values)
        _whole(options.max_attempts, "max_attempts", 1, 1_000_000)
        _whole(options.priority, "priority", -MAX_PRIORITY, MAX_PRIORITY)
        return options


class CallOptions(TypedDict, total=False):
    key: str | None
    priority: int | None
    run_after: datetime | Duration | None
    expires_at: datetime | None
    after: "Iterable[Job | int] | Job | int | None"
    on_failure: Literal["fail", "run", "cancel"]
    queue: str | None
    group: str | None
    flow: int | None


@dataclass(frozen=True)
class Call:
    """`CallOptions` once they are checked."""

    key: str | None = None
    priority: int | None = None
    run_after: datetime | None = None
    delay: float = 0.0
    expires_at: datetime | None = None
    after: tuple[int, ...] = ()
    on_failure: str = OnFailure.FAIL
    queue: str | None = None
    group: str | None = None
    flow: int | None = None

    def changed(self, given: CallOptions) -> "Call":
        values: dict[str, Any] = dict(vars(self))
        for name, value in given.items():
            if name not in CallOptions.__annotations__:
                raise TypeError(f"using() has no option {name!r}.")
            if value is not None:
                values |= _clean(name, value)
        return Call(**values)


def _clean(name: str, value: Any) -> dict[str, Any]:
    match name:
        case "key" | "group":
            value = label(value, name)
        case "priority":
            _whole(value, name, -MAX_PRIORITY, MAX_PRIORITY)
        case "run_after" if not isinstance(value, datetime):
            return {"run_after": None, "delay": seconds(value, name, clamp=True)}
        case "run_after" | "expires_at":
            if not isinstance(value, datetime) or timezone.is_naive(value):
                raise ValueError(f"{name} must be a datetime with a time zone, not {value!r}.")
        case "after":
            rows = value if isinstance(value, Iterable) else [value]
            value = tuple(_id(row, name, "Job") for row in rows)
        case "flow":
            value = _id(value, name, "Flow")
        case "on_failure" if value not in OnFailure.values:
            raise ValueError(f"on_failure must be one of {OnFailure.values}, not {value!r}.")
    return {name: value}


def _id(row: Any, name: str, model: str) -> int:
    if isinstance(row, int):
        return _whole(row, "An id", 1, 2**63 - 1)
    if not isinstance(row, apps.get_model("jobs", model)):
        raise ValueError(f"{name} must be a {model} or its id, not a {type(row).__name__}.")
    return int(row.pk)


def _whole(value: object, name: str, low: int, high: int) -> int:
    if not isinstance(value, int) or not low <= value <= high:
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)
