"""Tells a wide table, with a column for each market, from a table of bars.

Names alone do not settle it: NAV, OPEN, LOW and HIGH are tickers too, and Value is a fund's name.
"""

import re

from tournaments.errors import InputError, some
from tournaments.reading.header import key
from tournaments.reading.hints import Hints
from tournaments.reading.tables import Table

# Each in order of preference. Stooq's Polish site says "zamkniecie".
SYMBOLS = ["symbol", "ticker", "market", "pair", "instrument", "asset", "code", "name"]
ADJUSTED = ["adjclose", "adjustedclose", "closeadj", "closeadjusted", "adjusted"]
ADJUSTED += ["adjprice", "adjustedprice", "adjustedclosingprice"]
CLOSES = ["close", "closelast", "closeprice", "closingprice", "zamkniecie"]
_SURE_PRICES = [*CLOSES, "price"]
PRICES = [*_SURE_PRICES, "last", "settle", "nav", "rate", "value"]

# What else a table says about one market.
_DETAILS = re.compile(
    r".*(volume|change|return|dividend|split|interest|assets|shares|marketcap).*"
    r"|vol|aum|ytd|mtd|bid|ask|vwap|openint"
)
_RANGE = {"open", "high", "low"}
_TICKER = re.compile(r"[A-Z0-9^.=-]+")


def is_wide(table: Table, columns: dict[int, str], hints: Hints) -> bool:
    """`columns` are those besides the date, by position. A table that could be both is refused."""
    names = {key(name): name for name in columns.values()}
    keys = set(names)
    has_range = {"high", "low"} <= keys
    if keys.isdisjoint([*PRICES, *ADJUSTED]):
        is_bars = has_range or keys <= _RANGE or keys & {"volume", "symbol", "ticker"}
        if not columns or (is_bars and hints.layout != "wide"):
            raise table.source.error(
                table.line,
                f"there is no price column among {some(table.columns, 8)}. Call it Close, or if "
                "each column is a market, say so with --layout wide.",
            )
        return True
    if table.source.symbol is not None or symbol_column(table, hints) is not None:
        return False

    price = next(names[each] for each in [*ADJUSTED, *PRICES] if each in names)
    is_sure = key(price) in [*ADJUSTED, *_SURE_PRICES]
    if (is_sure or has_range) and not price.isupper():
        return False
    strangers = _strangers(table, columns)
    if has_range and 2 * len(strangers) < len(columns):
        return False
    namesakes = [name for name in columns.values() if name != price and _is_namesake(name)]
    if not strangers and (is_sure or not namesakes):
        return False

    if hints.layout:
        return hints.layout == "wide"
    if len(strangers) > 1 and not is_sure and _are_all_tickers(list(columns.values())):
        return True
    raise _unclear(table, price, strangers + namesakes)


def symbol_column(table: Table, hints: Hints) -> int | None:
    """The column of a long table that names each row's market."""
    return table.find_labels(hints.name_column, SYMBOLS)


def _strangers(table: Table, columns: dict[int, str]) -> list[str]:
    """The columns of numbers whose names mean nothing in a table of bars."""
    known = {*PRICES, *ADJUSTED, *_RANGE}
    words = table.columns_of_words()
    return [
        name
        for position, name in columns.items()
        if position not in words and key(name) not in known and not _DETAILS.fullmatch(key(name))
    ]


def _is_namesake(name: str) -> bool:
    """Whether it is spelled as a ticker, and yet is the name of a price."""
    return name.isupper() and key(name) in {*PRICES, *_RANGE}


def _are_all_tickers(names: list[str]) -> bool:
    return all(_TICKER.fullmatch(name) and not _DETAILS.fullmatch(key(name)) for name in names)


def _unclear(table: Table, price: str, others: list[str]) -> InputError:
    return table.source.error(
        table.line,
        f"{price!r} may be the price of one market, or a market beside {some(others, 3)}. "
        "Say which, with --layout single or --layout wide.",
    )
