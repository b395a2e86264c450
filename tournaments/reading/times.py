"""Dates and times in the spellings that price files use. Nothing ambiguous is guessed."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta

import polars as pl

from tournaments.errors import InputError, quote

EARLIEST, LATEST = 1600, 2200

_MONTHS = "january february march april may june july august september october november december"
_EPOCH, _SPREADSHEET_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1899, 12, 30, tzinfo=UTC)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_CLOCK = re.compile(
    r"(?:,? |t)(?P<hour>\d{1,2})"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?|(?=[ -]?[ap]m))"
    r"[ -]?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?$"
)

# The time on the writer's clock, and that clock's distance from UTC.
Moment = tuple[datetime, timedelta]


def parse_times(
    cells: pl.Series, *, order: str | None, error: Callable[[int, str], InputError]
) -> pl.Series:
    """Times without a zone: UTC for intraday bars, and the market's own date for daily ones."""
    if cells.has_nulls():
        raise error(cells.is_null().arg_true()[0], "the date is missing.")
    if (quick := _parse_in_bulk(cells)) is not None:
        return quick

    texts = cells.unique(maintain_order=True).to_list()
    readings = {each: [_parse(text, each) for text in texts] for each in _orders(texts, order)}
    whole = [reading for reading in readings.values() if None not in reading]
    if not whole:
        text = texts[max(reading.index(None) for reading in readings.values())]
        raise error(
            (cells == text).arg_true()[0], f"{quote(text)} is not a date. Write it like 2024-01-31."
        )
    for text, *moments in zip(texts, *whole, strict=True):
        if len(set(moments)) > 1:
            raise error(
                (cells == text).arg_true()[0],
                f"{quote(text)} can be read in more than one way, and no other date settles it. "
                "Say which, with --date-order dmy, mdy or ymd.",
            )

    found = [moment for moment in whole[0] if moment]
    daily = all(clock.time() == time() for clock, _ in found)
    times = [(clock if daily else clock - offset).replace(tzinfo=None) for clock, offset in found]
    return cells.replace_strict(texts, times, return_dtype=pl.Datetime("us"))


def parse_bound(text: str) -> date | None:
    """One end of a window: a whole day, or a moment. None if it is unclear or lacks the day."""
    moments = {_parse(text, order) for order in _orders([text], None)} - {None}
    has_day = len(re.findall(r"\d+|[a-zA-Z]+", text)) >= 3 or re.fullmatch(r"\d{8}", text)
    if len(moments) != 1 or not has_day or (moment := moments.pop()) is None:
        return None
    return moment[0] - moment[1] if ":" in text else moment[0].date()


def looks_like_a_date(text: str) -> bool:
    return not text.isdigit() and any(_parse(text, order) for order in ("dmy", "mdy"))


def _parse_in_bulk(cells: pl.Series) -> pl.Series | None:
    """The spellings of nearly all large files, without a Python call for each row."""
    text = pl.first()
    if cells.str.contains(r"^(1[6-9]|2[01])\d\d-\d\d-\d\d$").all():
        times = text.str.to_date("%Y-%m-%d", strict=False).cast(pl.Datetime("us"))
    elif cells.str.contains(r"^(1[6-9]|2[01])\d\d-\d\d-\d\d[ T]\d\d:\d\d:[0-5]\d$").all():
        times = text.str.replace("T", " ").str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False)
    elif cells.str.contains(r"^20\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d([0-5]\d)?$").all():
        times = text.str.pad_end(12, "0").str.to_datetime("%Y%m%d%H%M", strict=False)
    elif cells.str.contains(r"^1[0-9]{9}([0-9]{3}){0,2}$").all():
        times = text.str.pad_end(16, "0").cast(pl.Int64).cast(pl.Datetime("us"))
    else:
        return None
    parsed = cells.to_frame().select(times).to_series()
    return None if parsed.has_nulls() else parsed


def _orders(texts: list[str], order: str | None) -> list[str]:
    """The orders of day, month and year in which these texts might be read."""
    if order:
        return [order]
    if any(re.match(r"\d\d-\d\d-\d\d\b", text) for text in texts):
        return ["dmy", "mdy", "ymd"]
    return ["dmy", "mdy"] if any(re.search(r"\b\d\d?[-/. ]\d\d?\b", t) for t in texts) else ["dmy"]


def _parse(text: str, order: str) -> Moment | None:
    if len(text) > 64:
        return None
    text = _WEEKDAY.sub("", " ".join(text.lower().split()))
    try:
        if re.fullmatch(r"\d+(\.\d+)?", text):
            moment = _from_number(text), timedelta()
        elif clock := _CLOCK.search(text):
            moment = _at(_day(text[: clock.start()], order), clock)
        else:
            moment = _day(text, order), timedelta()
    except (ValueError, OverflowError):
        return None
    return moment if EARLIEST <= moment[0].year < LATEST else None


def _from_number(text: str) -> datetime:
    """A spreadsheet's day number, a date without separators or a Unix time, told by its length."""
    whole, _, fraction = text.partition(".")
    digits = len(whole)
    if digits == 5:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text) * 86400))
    if digits in (4, 8, 14) and not fraction.strip("0"):
        spelling = {4: "%Y", 8: "%Y%m%d", 14: "%Y%m%d%H%M%S"}[digits]
        return datetime.strptime(whole, spelling).replace(tzinfo=UTC)
    if digits in (9, 10, 12, 13, 15, 16, 18, 19):  # Seconds, then thousandths of each in turn.
        return _EPOCH + timedelta(seconds=float(text) / 1000 ** (digits // 3 - 3))
    raise ValueError(text)


def _day(text: str, order: str) -> datetime:
    """A month's name or a leading four-digit year overrules `order`. A lone month is its first."""
    if re.fullmatch(r"\d{8}", text):
        return _from_number(text)
    parts = re.split(r"[-/., ]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text).rstrip("."))
    if len(parts) == 2 and max(map(len, filter(str.isdigit, parts)), default=0) == 4:
        parts, order = ([*parts, "1"], "ymd") if parts[0].isdigit() else (["1", *parts], "dmy")
    if parts[0].isalpha():
        order = "mdy"
    elif len(parts[0]) == 4:
        order = "ymd"
    elif order == "mdy" and any(part.isalpha() for part in parts):
        order = "dmy"
    part = dict(zip(order, parts, strict=True))
    year = datetime.strptime(part["y"], "%y" if len(part["y"]) == 2 else "%Y").year  # noqa: DTZ007
    if len(part["y"]) == 2 and year > datetime.now(UTC).year + 1:
        year -= 100  # A long history starts in 1962, not 2062.
    return datetime(year, _month(part["m"]), int(part["d"]), tzinfo=UTC)


def _month(text: str) -> int:
    for number, name in enumerate(_MONTHS.split(), start=1):
        if len(text) >= 3 and name.startswith(text):
            return number
    return int(text)


def _at(day: datetime, clock: re.Match[str]) -> Moment:
    hour, second = int(clock["hour"]), float(clock["second"] or 0)
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "pm" else 0)
    moment = day.replace(hour=hour, minute=int(clock["minute"] or 0), second=int(second))
    offset = timedelta(hours=int(clock["hours"] or 0), minutes=int(clock["minutes"] or 0))
    return moment + timedelta(seconds=second % 1), -offset if clock["sign"] == "-" else offset
