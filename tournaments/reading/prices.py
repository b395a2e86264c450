"""Turns a table of one market, a long table or a wide one into bars."""

import re
from dataclasses import dataclass, replace

import polars as pl

from tournaments.errors import InputError, some
from tournaments.reading.header import key
from tournaments.reading.hints import Hints
from tournaments.reading.numbers import MISSING, parse_numbers
from tournaments.reading.symbols import symbol_from_name
from tournaments.reading.tables import Table, trimmed
from tournaments.reading.times import looks_like_a_date, parse_times

# Each in order of preference. Stooq's Polish site says "data" and "zamkniecie".
DATES = ["date", "datetime", "timestamp", "opentime", "unixtimestamp", "unix", "time", "data"]
SYMBOLS = ["symbol", "ticker", "market", "pair", "instrument", "asset", "code", "name"]
ADJUSTED = ["adjclose", "adjustedclose", "closeadj", "closeadjusted", "adjusted"]
ADJUSTED += ["adjprice", "adjustedprice", "adjustedclosingprice"]
CLOSES = ["close", "closelast", "closeprice", "closingprice", "zamkniecie"]
PRICES = [*CLOSES, "price", "last", "settle", "nav", "rate", "value"]
KNOWN = {*DATES, *SYMBOLS, *ADJUSTED, *PRICES, "open", "high", "volume"}
_NOT_MARKETS = {"high", "volume", "symbol", "ticker"}


@dataclass(frozen=True, slots=True)
class Bars:
    """`rows` has the columns symbol, time, close, adjusted and line. Prices may be null."""

    file: str
    rows: pl.DataFrame
    symbols: list[str]  # Named by the header or the file, with or without prices.


def date_column(table: Table) -> int | None:
    if _tickers(table) is not None:
        return 0
    if (named := table.find(DATES[:-2])) is not None:
        return named
    for position in (0, table.find(["time"]), table.find(["data"])):
        if position is not None:
            first = table.cells(position).drop_nulls().head(1).to_list()
            is_epoch = key(table.columns[position]) == "time" and first and len(first[0]) >= 9
            if is_epoch or any(map(looks_like_a_date, first)):
                return position
    return None


def read_bars(table: Table, hints: Hints) -> Bars:
    date = date_column(table)
    if date is None:
        raise table.source.error(
            table.line, f"there is no date column among {some(table.columns, 8)}. Call it Date."
        )
    table = _one_column_per_ticker(table)
    table = _without_remarks(table, date).without_repeated_headers(date)
    dates, clock = table.cells(date), _clock_column(table, date)
    if clock is not None:
        dates += " " + table.cells(clock).str.replace(r"^(\d\d)(\d\d)(\d\d)$", "$1:$2:$3")
    times = parse_times(dates, order=hints.date_order, error=table.error)
    table = replace(table, rows=table.rows.with_columns(time=times))

    close, adjusted = table.find(PRICES), table.find(ADJUSTED)
    if adjusted is None and (close is None or _is_a_ticker(table, close, {date, clock})):
        return _read_wide(table, hints, {date, clock})
    table.require_full_rows()
    prices = {
        name: pl.lit(None, pl.Float64)
        if position is None
        else table.numbers(position, hints.decimal)
        for name, position in {"close": close, "adjusted": adjusted}.items()
    }
    named, symbols = _symbols(table, hints)
    rows = table.rows.select(symbol=symbols, time="time", **prices, line="line")
    return Bars(table.source.name, rows, named)


def _is_a_ticker(table: Table, price: int, taken: set[int | None]) -> bool:
    """In `Date,AAPL,MSFT,NAV`, the last is one more market, and not the file's price."""
    columns = {at: name for at, name in enumerate(table.columns) if name and at not in taken}
    return (
        len(columns) > 2
        and table.source.symbol is None
        and key(columns.get(price, "close")) not in [*CLOSES, "price"]
        and not all(map(str.isupper, table.columns))  # Then capitals tell nothing.
        and _NOT_MARKETS.isdisjoint(map(key, columns.values()))
        and all(re.fullmatch(r"[A-Z0-9^.=-]+", name) for name in columns.values())
        and not any(table.cells(at).str.contains(r"^\p{L}+$").all() for at in columns)
    )


def _read_wide(table: Table, hints: Hints, taken: set[int | None]) -> Bars:
    if looks_like_a_date(table.columns[0]):
        raise table.source.error(table.line, "the header is missing. Add one, such as Date,Close.")
    markets = {str(at): name for at, name in enumerate(table.columns) if name and at not in taken}
    keys = set(map(key, markets.values()))
    if not markets or keys & _NOT_MARKETS:
        raise table.source.error(
            table.line, f"there is no price column among {some(table.columns, 8)}. Call it Close."
        )
    cells = table.rows.unpivot(list(markets), index=["time", "line"]).select(
        "time",
        "line",
        symbol=pl.col("variable").replace_strict(markets, return_dtype=pl.String),
        text=trimmed(pl.col("value")),
    )

    if cells["text"].cast(pl.Float64, strict=False).count() < cells["text"].count():
        remarks = _columns_of_words(cells)
        cells = cells.filter(~pl.col("symbol").is_in(remarks))
        markets = {at: name for at, name in markets.items() if name not in remarks}

    def error(row: int, problem: str) -> InputError:
        return table.source.error(cells["line"][row], f"under {cells['symbol'][row]}, {problem}")

    close = parse_numbers(
        cells["text"], decimal=hints.decimal, separator=table.separator, error=error
    )
    rows = cells.select(
        "symbol", "time", close=close, adjusted=pl.lit(None, pl.Float64), line="line"
    )
    return Bars(table.source.name, rows, list(markets.values()))


def _columns_of_words(cells: pl.DataFrame) -> list[str]:
    """Remarks or weekdays: columns with some text, and not one digit."""
    text = pl.col("text")
    has_words = (~text.str.to_lowercase().is_in(MISSING)).any()
    columns = cells.group_by("symbol").agg(words=has_words & ~text.str.contains(r"\d").any())
    return columns.filter("words")["symbol"].to_list()


def _symbols(table: Table, hints: Hints) -> tuple[list[str], pl.Series | pl.Expr]:
    symbol = table.source.symbol
    position = table.find([hints.name_column, *SYMBOLS] if hints.name_column else SYMBOLS)
    if symbol is None and position is not None:
        cells = table.cells(position)
        if cells.has_nulls():
            raise table.error(cells.is_null().arg_true()[0], "the symbol is missing.")
        return [], cells
    if symbol is None:
        symbol = symbol_from_name(
            table.source.path, table.rows["time"].dt.year().unique().to_list()
        )
    return [symbol], pl.lit(symbol)


def _clock_column(table: Table, date: int) -> int | None:
    """A column that holds the time of day, apart from the date."""
    position = table.find(["time"])
    if position is None or position == date:
        return None
    is_clock = table.cells(position).str.contains(r"^(\d\d?:\d\d|\d{6}$)").all()
    return position if is_clock and not table.cells(date).str.contains(":").any() else None


def _without_remarks(table: Table, date: int) -> Table:
    """Drop empty rows, and remarks such as a footer that names the source."""
    dates, first = table.cells(date), table.cells(0)
    is_remark = dates.is_null() | ~first.str.contains(r"^\d").fill_null(False)
    if is_remark.any():
        others = [trimmed(pl.col(str(at))).is_null() for at in range(1, len(table.columns))]
        is_remark &= table.rows.select(pl.all_horizontal(True, *others)).to_series()
        is_remark &= ~first.str.contains(r"\d\d[,;\t|]\d").fill_null(False)  # Another separator.
        is_bar = first.str.contains(r"^#\w") & dates.str.contains(r"^\d")  # As a broker's #AAPL.
        is_remark |= (first.str.starts_with("#") & ~is_bar.fill_null(False)).fill_null(False)
    return table.where(~is_remark)


def _tickers(table: Table) -> list[str] | None:
    """yfinance writes a second header line, below or above the first, that names the markets."""
    if key(table.columns[0]) != "price" or table.rows.is_empty():
        return None
    below = [(cell or "").strip() for cell in table.rows.drop("line").row(0)]
    lines = (below, list(table.above))
    return next((line for line in lines if line and key(line[0]) == "ticker"), None)


def _one_column_per_ticker(table: Table) -> Table:
    if (tickers := _tickers(table)) is None:
        return table
    columns = list(zip(tickers, map(key, table.columns), strict=False))
    # A ticker that failed to download has an adjusted close even when the others have none.
    adjusted = {name for name, field in columns if field in ADJUSTED}
    names = [
        name if field in (ADJUSTED if name in adjusted else CLOSES) else ""
        for name, field in columns
    ]
    table = table.where(table.cells(0).ne_missing(tickers[0]))
    return replace(table, columns=["Date", *names[1:]])
