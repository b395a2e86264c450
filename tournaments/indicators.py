"""Reduces each market's prices in the window to the figures that judges compare."""

import math
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

import polars as pl

from tournaments.errors import InputError
from tournaments.reading.merging import Histories
from tournaments.reading.things import Entry

YEAR = timedelta(days=365.25)
LONG_WEEKEND = timedelta(days=4)


@dataclass(frozen=True, slots=True)
class Window:
    start: datetime
    end: datetime

    def __str__(self) -> str:
        return f"{show(self.start)} to {show(self.end)}"


def measure(
    markets: Histories, since: date | None, until: date | None, min_coverage: float
) -> tuple[Window, list[Entry]]:
    """An entry for every market, set aside with the reason if its prices cannot be compared."""
    inside = markets.prices.filter(pl.col("time").is_between(_earliest(since), _latest(until)))
    if inside.is_empty():
        raise InputError(_no_prices(markets.prices))
    window = _window(inside, since, until)
    inside = inside.filter(pl.col("time").is_between(window.start, window.end))

    rows = inside.group_by("symbol").agg(**_figures()).to_dicts()
    figures = {row.pop("symbol"): row for row in rows}
    usual_gap = sorted(row["longest_gap"] for row in rows)[len(rows) // 2]
    entries = []
    for symbol in markets.symbols:
        if reason := _objection(figures.get(symbol), window, min_coverage, usual_gap):
            entries.append(Entry(symbol, set_aside=reason))
        else:
            entries.append(Entry(symbol, _indicators(figures[symbol])))
    return window, entries


def show(moment: datetime) -> str:
    return moment.isoformat(" ", "seconds").removesuffix(" 00:00:00")


def _window(prices: pl.DataFrame, since: date | None, until: date | None) -> Window:
    """An end that was not given is the typical market's, so that no long history dominates."""
    moment = pl.col("time")
    spans = prices.group_by("symbol").agg(first=moment.first(), last=moment.last())
    firsts, lasts = spans["first"].sort(), spans["last"].sort(descending=True)
    middle = (spans.height - 1) // 2
    return Window(firsts[0 if since else middle], lasts[0 if until else middle])


def _figures() -> dict[str, pl.Expr]:
    """What to work out from one market's prices, which are in order of time."""
    moment, price = pl.col("time"), pl.col("price")
    change, gap = price.pct_change(), moment.diff()
    last_twelfth = moment.last() - (moment.last() - moment.first()) / 12
    return {
        "bars": pl.len(),
        "first": moment.first(),
        "last": moment.last(),
        "first_price": price.first(),
        "last_price": price.last(),
        "lowest_price": price.min(),
        "momentum_price": price.filter(moment <= last_twelfth).last(),
        "mean_change": change.mean(),
        "spread": change.std(),
        "drawdown": (1 - price / price.cum_max()).max(),
        "shortest_gap": gap.min().fill_null(timedelta()),
        "longest_gap": gap.max().fill_null(timedelta()),
    }


def _objection(
    figures: dict[str, Any] | None, window: Window, min_coverage: float, usual_gap: timedelta
) -> str:
    """Why the market must be set aside, or nothing."""
    if figures is None:
        return f"It has no prices from {window}."
    if figures["bars"] == 1:
        return f"It has only one price from {window}."
    if figures["lowest_price"] <= 0:
        return f"It has a price of {figures['lowest_price']:g}, so its returns have no meaning."

    span, covered = window.end - window.start, figures["last"] - figures["first"]
    closed = min(3 * figures["shortest_gap"], LONG_WEEKEND, span / 2)  # Others trade at weekends.
    if span - covered > max((1 - min_coverage) * span, closed):
        return (
            f"Its prices run from {Window(figures['first'], figures['last'])}, which is "
            f"{covered / span:.0%} of the window; {min_coverage:.0%} is needed."
        )
    if figures["longest_gap"] > max((1 - min_coverage) * span, span / 2, 3 * usual_gap):
        return f"A gap in its prices takes up {figures['longest_gap'] / span:.0%} of the window."
    return ""


def _indicators(figures: dict[str, Any]) -> dict[str, Any]:
    bars, first_price = figures["bars"], figures["first_price"]
    # Counting the bars in a year serves shares, round-the-clock markets and any bar length alike.
    yearly = math.sqrt((bars - 1) / ((figures["last"] - figures["first"]) / YEAR))
    spread = figures["spread"] or 0
    ratios = {
        "return": figures["last_price"] / first_price - 1,
        "momentum": figures["momentum_price"] / first_price - 1 if bars > 2 else math.nan,
        "sharpe": figures["mean_change"] / spread * yearly if spread else math.nan,
        "volatility": spread * yearly if bars > 2 else math.nan,
        "drawdown": figures["drawdown"],
    }
    return {
        **{
            name: round(ratio, 10) if math.isfinite(ratio) else None
            for name, ratio in ratios.items()
        },
        "bars": bars,
        "from": show(figures["first"]),
        "to": show(figures["last"]),
        "first_price": first_price,
        "last_price": figures["last_price"],
    }


def _earliest(since: date | None) -> datetime:
    return (
        _in_utc(since)
        if isinstance(since, datetime)
        else datetime.combine(since or date.min, time())
    )


def _latest(until: date | None) -> datetime:
    return (
        _in_utc(until)
        if isinstance(until, datetime)
        else datetime.combine(until or date.max, time.max)
    )


def _in_utc(moment: datetime) -> datetime:
    return moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta())


def _no_prices(prices: pl.DataFrame) -> str:
    if prices.is_empty():
        return "The files hold no prices."
    times = prices["time"].sort()
    return f"No prices fall in the window. Those given run from {Window(times[0], times[-1])}."
