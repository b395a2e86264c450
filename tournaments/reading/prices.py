"""Turns a table of one market, a long table or a wide one into bars."""

from dataclasses import dataclass, replace

import polars as pl

from tournaments.errors import InputError, some
from tournaments.reading.header import key
from tournaments.reading.hints import Hints
from tournaments.reading.layout import ADJUSTED, CLOSES, PRICES, SYMBOLS, is_wide, symbol_column
from tournaments.reading.numbers import parse_numbers
from tournaments.reading.symbols import symbol_from_name
from tournaments.reading.tables import Table
from tournaments.reading.times import looks_like_a_date, parse_times

# In order of preference. The last two may mean other things; Stooq's Polish site says "data".
DATES = ["date", "datetime", "timestamp", "opentime", "unixtimestamp", "unix", "time", "data"]
KNOWN = {*DATES, *SYMBOLS, *ADJUSTED, *PRICES, "open", "high", "volume"}


@dataclass(frozen=True, slots=True)
class Bars:
    """`rows` has the columns symbol, time, close, adjusted and line. Prices may be null."""

    file: str
    rows: pl.DataFrame
    symbols: list[str]  # Named by the header or the file, with or without prices.


def date_column(table: Table) -> int | None:
    """The column called Date or the like, or else one whose first cell is a date."""
    if tickers := _tickers(table):
        return tickers[0]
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
    if tickers := _tickers(table):
        table = _one_column_per_ticker(table, *tickers)
    table = _without_remarks(table, date).without_repeated_headers(date)
    dates, clock = table.cells(date), _clock_column(table, date)
    if clock is not None:
        dates += " " + table.cells(clock).str.replace(r"^(\d\d)(\d\d)(\d\d)$", "$1:$2:$3")
    times = parse_times(dates, order=hints.date_order, error=table.error)
    table = replace(table, rows=table.rows.with_columns(time=times))

    columns = {
        at: name for at, name in enumerate(table.columns) if name and at not in (date, clock)
    }
    if tickers or is_wide(table, columns, hints):
        return _read_wide(table, columns, hints)
    return _read_long(table, hints)


def _read_long(table: Table, hints: Hints) -> Bars:
    """A bar on each row, of one market or of many."""
    close, adjusted = table.find(PRICES), table.find(ADJUSTED)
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


def _read_wide(table: Table, columns: dict[int, str], hints: Hints) -> Bars:
    if looks_like_a_date(table.columns[0]):
        raise table.source.error(table.line, "the header is missing. Add one, such as Date,Close.")
    remarks = table.columns_of_words()
    markets = {str(at): name for at, name in columns.items() if at not in remarks}
    if not markets:
        raise table.source.error(table.line, f"there are no prices under {some(table.columns, 8)}.")
    cells = table.stacked(list(markets), keep=["time", "line"]).with_columns(
        symbol=pl.col("position").replace_strict(markets, return_dtype=pl.String)
    )

    def error(row: int, problem: str) -> InputError:
        return table.source.error(cells["line"][row], f"under {cells['symbol'][row]}, {problem}")

    close = parse_numbers(cells["text"], decimal=hints.decimal, usual=table.usual_mark, error=error)
    rows = cells.select(
        "symbol", "time", close=close, adjusted=pl.lit(None, pl.Float64), line="line"
    )
    return Bars(table.source.name, rows, list(markets.values()))


def _symbols(table: Table, hints: Hints) -> tuple[list[str], pl.Series | pl.Expr]:
    """The symbol of a table of one market, if it is one, and each row's symbol."""
    symbol, position = table.source.symbol, symbol_column(table, hints)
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
    if date == 0 and first.str.contains(r"^\d").sum() == len(first):
        return table  # As nearly every file of one market, of which there may be thousands.
    is_bar = first.str.contains(r"^#\w") & dates.str.contains(r"^\d")  # As a broker's #AAPL.
    is_comment = first.str.starts_with("#") & ~is_bar.fill_null(False)
    # A date alone, or a row with another separator, is an error to report and not a remark.
    is_data = first.str.contains(r"\d\d[,;\t|]\d") | (first.str.contains(r"^\d") & (date == 0))
    is_remark = table.ends_after_first_cell() & ~is_data.fill_null(False)
    return table.where(~(is_remark | is_comment.fill_null(False)))


def _tickers(table: Table) -> tuple[int, list[str]] | None:
    """yfinance writes a second header line, below or above the first, that names the markets.

    Returns it, after the position of the dates, which it heads with Price and Ticker.
    """
    date = next((at for at, name in enumerate(table.columns) if key(name) == "price"), None)
    if date is None or table.rows.is_empty():
        return None
    below = [(cell or "").strip() for cell in table.rows.drop("line").row(0)]
    lines = (line for line in (below, list(table.above)) if len(line) > date)
    return next(((date, line) for line in lines if key(line[date]) == "ticker"), None)


def _one_column_per_ticker(table: Table, date: int, tickers: list[str]) -> Table:
    """Make a wide table of it: each ticker names its price column, and the rest go unnamed."""
    columns = list(zip(tickers, map(key, table.columns), strict=False))
    # A ticker that failed to download has an adjusted close even when the others have none.
    adjusted = {name for name, field in columns if field in ADJUSTED}
    names = [
        name if field in (ADJUSTED if name in adjusted else CLOSES) else ""
        for name, field in columns
    ]
    names[date] = "Date"
    is_header = table.cells(date).str.to_lowercase().is_in(["ticker", *DATES]).fill_null(False)
    return replace(table.where(~is_header), columns=names)
