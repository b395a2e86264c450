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
PRICES = [*CLOSES, "price", "last", "settle", "nav", "rate", "value"]

_RANGE = {"open", "high", "low"}
_SURE_PRICES = {*ADJUSTED, *CLOSES, "price"}  # No market is likely to be called so.
_NAMESAKES = {*PRICES, *_RANGE}  # In capitals, these may be tickers.
_KNOWN = _SURE_PRICES | _NAMESAKES
_OF_BARS = {*_SURE_PRICES, *_RANGE, "volume", "otwarcie", "wolumen"}  # Stooq's open and volume.
_NEVER_MARKETS = {"volume", "symbol", "ticker"}
# What else a table says about one market.
_DETAILS = re.compile(
    r".*(volume|change|return|dividend|split|interest|assets|shares|marketcap).*"
    r"|vol|aum|ytd|mtd|bid|ask|vwap|openint"
)
_INDICATORS = re.compile(r"(rsi|macd|atr|adx|obv|[sew]?ma)\d*")
_TICKER = re.compile(r"[A-Z0-9^.=-]+")


def is_wide(table: Table, columns: dict[int, str], hints: Hints) -> bool:
    """`columns` are those besides the date, by position. A table that could be both is refused."""
    names = {key(name): name for name in columns.values()}
    has_range = {"high", "low"} <= names.keys()
    price = next((names[each] for each in [*ADJUSTED, *PRICES] if each in names), None)
    if price is None:  # Either every column is a market, or the close is missing or misnamed.
        is_bars = has_range or names.keys() <= _RANGE or names.keys() & _NEVER_MARKETS
        if is_bars and hints.layout != "wide":
            raise _no_price(table)
        return True
    if table.source.symbol is not None or symbol_column(table, hints) is not None:
        return False
    has_bars = has_range or (key(price) in _SURE_PRICES and len(names.keys() & _OF_BARS) > 1)
    if has_bars and not price.isupper():  # In capitals, all of these may be tickers.
        return False

    rivals = _rivals(table, columns, price, has_range=has_range)
    if not rivals:
        return False
    if hints.layout:
        return hints.layout == "wide"
    # Among several tickers and nothing else, NAV is one more.
    strangers = [name for name in rivals if not _is_known(name)]
    has_details = any(map(_DETAILS.fullmatch, names))
    are_tickers = all(map(_TICKER.fullmatch, [price, *rivals])) and not has_details
    if are_tickers and len(strangers) > 1 and key(price) not in _SURE_PRICES:
        return True
    raise _unclear(table, price, rivals)


def symbol_column(table: Table, hints: Hints) -> int | None:
    """The column of a long table that names each row's market."""
    return table.find_labels(hints.name_column, SYMBOLS)


def _rivals(table: Table, columns: dict[int, str], price: str, *, has_range: bool) -> list[str]:
    """The columns that could be other markets, if `price` were one."""
    words = table.columns_of_words()
    others = [name for at, name in columns.items() if at not in words and name != price]
    strangers = [name for name in others if not _is_known(name)]
    if has_range and 2 * len(strangers) <= len(others):  # Bars, with an indicator or two.
        return []
    if key(price) in _SURE_PRICES:
        return [name for name in strangers if not _INDICATORS.fullmatch(key(name))]
    return strangers + [name for name in others if name.isupper() and key(name) in _NAMESAKES]


def _is_known(name: str) -> bool:
    """Whether the name means something in a table of bars."""
    return key(name) in _KNOWN or bool(_DETAILS.fullmatch(key(name)))


def _no_price(table: Table) -> InputError:
    return table.source.error(
        table.line,
        f"there is no price column among {some(table.columns, 8)}. Call it Close, or if each "
        "column is a market, say so with --layout wide.",
    )


def _unclear(table: Table, price: str, others: list[str]) -> InputError:
    return table.source.error(
        table.line,
        f"{price!r} may be the price of one market, or a market beside {some(others, 3)}. "
        "Say which, with --layout single or --layout wide.",
    )
