"""Schedules, and the arithmetic of their ticks."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from cronsim import CronSim, CronSimError

from jobs.declare import registry
from jobs.declare.handlers import Handler
from jobs.values import Duration, in_words, seconds


@dataclass(frozen=True)
class Timetable:
    """What a schedule enqueues, and when."""

    handler: str
    arguments: dict[str, Any]
    every: float | None = None
    cron: str | None = None
    tz: str = "UTC"
    overlap: bool = False
    catch_up: bool = False

    def first_tick(self, now: datetime) -> datetime:
        return now if self.every else self.tick_after(now)

    def tick_after(self, moment: datetime) -> datetime:
        if self.every:
            return moment + timedelta(seconds=self.every)
        # In the repeated hour of a clock change, the library may offer a time that has passed.
        ticks = CronSim(str(self.cron), moment.astimezone(ZoneInfo(self.tz)))
        return next(utc for tick in ticks if (utc := tick.astimezone(UTC)) > moment)

    def following(self, fired: datetime, now: datetime) -> datetime:
        """The tick to wait for once `fired` is enqueued. Missed ones collapse, unless caught up."""
        if self.catch_up:
            return self.tick_after(fired)
        if self.every:
            return self.tick_after(now - (now - fired) % timedelta(seconds=self.every))
        return self.tick_after(max(fired, now))

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        if self.every:
            return f"every {in_words(timedelta(seconds=self.every))}"
        return f"{self.cron} ({self.tz})"


def schedule(
    handler: Handler[..., Any],
    *,
    every: Duration | None = None,
    cron: str | None = None,
    tz: str = "UTC",
    name: str | None = None,
    kwargs: Mapping[str, Any] | None = None,
    overlap: bool = False,
    catch_up: bool = False,
) -> None:
    """Enqueue a handler on an interval or a cron expression. Each tick fires once."""
    if not isinstance(handler, Handler):
        raise TypeError(f"A schedule needs a function that has @jobs.handler, not {handler!r}.")
    name = name or handler.name
    if (every is None) == (cron is None):
        raise ValueError(f"The schedule {name!r} needs either every= or cron=.")
    interval = None if every is None else seconds(every, "every")
    if interval is not None and interval < 0.1:
        raise ValueError(f"The schedule {name!r} needs an interval of at least 0.1 seconds.")
    arguments = msgspec.json.decode(handler.signature.encode(kwargs or {}))
    timetable = Timetable(handler.name, arguments, interval, cron, tz, overlap, catch_up)
    try:
        timetable.tick_after(datetime.now(ZoneInfo(tz)))
    except ZoneInfoNotFoundError:
        raise ValueError(f"The schedule {name!r} has an unknown time zone, {tz!r}.") from None
    except (CronSimError, StopIteration) as error:
        fault = str(error) or "It never comes"
        raise ValueError(f"The schedule {name!r} cannot use the cron {cron!r}. {fault}.") from None
    if registry.schedules.setdefault(name, timetable) != timetable:
        registry.conflicts.append(f"Two schedules are named {name!r}. Give one a name= of its own.")
