"""Reads CSV or JSON into a table of text that remembers each row's line."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from tournaments.errors import InputError
from tournaments.reading.header import LINES_SEARCHED, SEPARATORS, Header, find_header, key, split
from tournaments.reading.numbers import MISSING, parse_numbers
from tournaments.reading.records import looks_like_json, read_records
from tournaments.reading.sources import Source

MAX_COLUMNS = 100_001
MAX_CELLS = 200_000_000
# A cell that a row leaves out takes memory too, so a small file could ask for gigabytes.
MAX_CELLS_PER_CHARACTER = 10
FEW_CELLS = 1_000_000

# Binance's monthly files have no header.
_KLINE = re.compile(r"\d{13}|\d{16}")
_KLINE_COLUMNS = ["open_time", "open", "high", "low", "close", "volume", *[""] * 6]
_DECIMAL_COMMA = re.compile(r'"-?[\d.]+,\d\d?"')


@dataclass(frozen=True, slots=True)
class Table:
    """`rows` has a column `line`, and one of text for each of `columns`, named by position.

    Polars takes some 30 kB to plan an expression for one column, and a table may have 100,000.
    So whatever looks at every column goes through `stacked`.
    """

    source: Source
    columns: list[str]
    rows: pl.DataFrame
    separator: str = ","
    line: int = 1  # Of the header.
    above: tuple[str, ...] = ()  # The cells of the line above the header.
    usual_mark: str | None = "."  # The decimal mark that its form implies, if any.
    records: list[dict[str, Any]] | None = None  # The rows of a JSON file, with their types.

    def find(self, names: Iterable[str]) -> int | None:
        """The position of the first of these columns that the table has."""
        keys = [key(column) for column in self.columns]
        for name in map(key, names):
            if keys.count(name) > 1:
                column = self.columns[keys.index(name)]
                raise self.source.error(self.line, f"there are two columns called {column!r}.")
            if name in keys:
                return keys.index(name)
        return None

    def find_labels(self, chosen: str | None, usual: Iterable[str]) -> int | None:
        """The column that names the rows. One of fractions is a ticker's prices, as CODE may be."""
        if chosen and (position := self.find([chosen])) is not None:
            return position
        keys = set(map(key, self.columns))
        for name in filter(keys.__contains__, usual):
            position = self.find([name])
            if not position or not _holds_fractions(self.cells(position).head(1000)):
                return position
        return None

    def cells(self, position: int) -> pl.Series:
        """A column's trimmed text, with null for an empty cell."""
        return self.rows.select(_trimmed(pl.col(str(position)))).to_series()

    def numbers(self, position: int, decimal: str | None = None) -> pl.Series:
        cells = self.cells(position)
        return parse_numbers(cells, decimal=decimal, usual=self.usual_mark, error=self.error)

    def where(self, keep: pl.Series) -> Self:
        return self if keep.all() else replace(self, rows=self.rows.filter(keep))

    def stacked(self, positions: list[str], keep: Sequence[str] = ()) -> pl.DataFrame:
        """A row for each cell of these columns, column by column: `position`, `text` and `keep`."""
        cells = self.rows.unpivot(positions, index=keep, variable_name="position")
        return cells.select("position", *keep, text=_trimmed(pl.col("value")))

    def columns_of_words(self) -> set[int]:
        """Remarks or weekdays: columns with some text, and not one digit."""
        cells, text = self.stacked(self._positions()), pl.col("text")
        with_digits = cells.filter(text.str.contains(r"\d"))["position"].unique()
        rest = cells.filter(~pl.col("position").is_in(with_digits.implode()))
        words = rest.filter(~text.str.to_lowercase().is_in(MISSING))
        return set(map(int, words["position"].unique()))

    def ends_after_first_cell(self) -> pl.Series:
        """For each row, whether all but its first cell are empty."""
        if len(self.columns) == 1:
            return pl.repeat(True, self.rows.height, eager=True)
        lacks_second = self.cells(1).is_null()
        if not lacks_second.any():
            return lacks_second
        cells = self.where(lacks_second).stacked(self._positions()[1:], keep=["line"])
        return lacks_second & ~self.rows["line"].is_in(cells.drop_nulls("text")["line"].implode())

    def repeats_header(self) -> pl.Series:
        """For each row, whether every cell is its column's name."""
        starts_so = self.cells(0).fill_null("") == self.columns[0]
        cells = self.where(starts_so).stacked(self._positions(), keep=["line"])
        names = pl.Series(self.columns, dtype=pl.String).gather(cells["position"].cast(pl.Int64))
        differs = cells.filter(cells["text"].fill_null("") != names)["line"].implode()
        return starts_so & ~self.rows["line"].is_in(differs)

    def without_repeated_headers(self, position: int) -> Self:
        """Files that were joined end to end. The column at `position` never holds its own name."""
        is_header = self.cells(position).eq_missing(self.columns[position])
        if not is_header.any():
            return self
        headers = self.where(is_header)
        for row in (~headers.repeats_header()).arg_true():
            raise headers.error(row, "a different header begins here. Split the file there.")
        return self.where(~is_header)

    def error(self, row: int, problem: str) -> InputError:
        return self.source.error(self.rows["line"][row], problem)

    def require_full_rows(self) -> None:
        """Refuse a row that lacks a cell, in case the others have moved up into its place."""
        named = max(position for position, column in enumerate(self.columns) if column) + 1
        if self.records is not None or not self.rows[str(named - 1)].has_nulls():
            return
        lines = self.source.text().split("\n")
        for line in self.rows.filter(pl.col(str(named - 1)).is_null())["line"]:
            if (count := len(split(lines[line - 1], self.separator))) < named:
                raise self.source.error(line, f"it has {count} cells, but the header has {named}.")

    def _positions(self) -> list[str]:
        return list(map(str, range(len(self.columns))))


def _holds_fractions(cells: pl.Series) -> bool:
    given = cells.filter(cells.str.contains(r"\d"))
    return given.str.contains(r"[.,]").any() and given.str.contains(r"^[\d.,]+$").all()


def _trimmed(text: pl.Expr) -> pl.Expr:
    stripped = text.str.strip_chars()
    return pl.when(stripped != "").then(stripped)


def read_table(source: Source, known: Collection[str]) -> Table:
    """`known` holds the keys of the column names that mark the header."""
    text = source.text()
    if looks_like_json(source, text):
        return _from_records(source, read_records(source, text), len(text))

    header = read_header(source, text, known)
    if len(header.cells) == len(_KLINE_COLUMNS) and _KLINE.fullmatch(header.cells[0]):
        header = Header(header.line - 1, header.separator, _KLINE_COLUMNS)
    lines = text.split("\n", header.line)
    body = "\n".join(lines[header.line :])
    _check_size(source, len(header.cells), body.count("\n"), len(text))
    above = split(lines[header.line - 2], header.separator) if header.line > 1 else []
    rows = _read_rows(source, header, body)
    # Where the comma is the decimal mark, programs choose another separator, or quote the numbers.
    mark = "." if header.separator == "," and not _DECIMAL_COMMA.search(body) else None
    return Table(source, header.cells, rows, header.separator, header.line, tuple(above), mark)


def read_header(source: Source, text: str, known: Collection[str]) -> Header:
    lines = text.split("\n", LINES_SEARCHED)[:LINES_SEARCHED]
    # Counted before any line is split, which takes many times its size.
    widest = max(line.count(separator) for line in lines for separator in SEPARATORS)
    _check_size(source, widest + 1, 1, len(text))
    if (header := find_header(lines, known)) is None:
        raise InputError(f"{source.name} is empty.")
    return header


def _read_rows(source: Source, header: Header, body: str) -> pl.DataFrame:
    """The lines below the header, as text. A short row is padded, and a long one refused."""
    names = [str(position) for position in range(len(header.cells))]
    if '"' in body:
        body = "".join(_requoted(source, header, body))
    # One column more than the header has shows up the rows that are too long.
    text = header.separator.join([*names, "extra"]) + "\n" + body
    rows = pl.read_csv(
        text.encode(), separator=header.separator, infer_schema=False, truncate_ragged_lines=True
    )
    line = pl.int_range(pl.len()) + header.line + 1
    if body.count("\n") > rows.height:  # Some cells hold line breaks.
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        line += breaks.cum_sum() - breaks
    rows = rows.with_columns(line=line)

    if rows["extra"].count():
        too_long = rows.filter(_trimmed(pl.col("extra")).is_not_null())
        for number in too_long.filter(~pl.col("0").str.starts_with("#").fill_null(False))["line"]:
            raise source.error(
                number,
                f"it has more cells than the header's {len(names)}. Put quotes around any value "
                f"that contains {header.separator!r}.",
            )
    return rows.drop("extra")


def _requoted(source: Source, header: Header, body: str) -> Iterator[str]:
    """Polars wants strict quoting, and cannot say where it is broken. People type `5" disk`."""
    reader = csv.reader(
        io.StringIO(body), delimiter=header.separator, skipinitialspace=True, strict=True
    )
    line = header.line + 1
    try:
        for cells in reader:
            yield (
                header.separator.join('"' + cell.replace('"', '""') + '"' for cell in cells) + "\n"
            )
            line = header.line + 1 + reader.line_num
    except csv.Error as error:
        raise source.error(line, f"its quotation marks do not match ({error}).") from None


def _from_records(source: Source, numbered: list[tuple[int, dict[str, Any]]], size: int) -> Table:
    records = [record for _, record in numbered]
    columns = list(dict.fromkeys(column for record in records for column in record))
    _check_size(source, len(columns), len(records), size)
    rows = pl.DataFrame(
        [
            pl.Series(str(position), [_text(record.get(column)) for record in records], pl.String)
            for position, column in enumerate(columns)
        ]
        + [pl.Series("line", [line for line, _ in numbered], pl.Int64)]
    )
    return Table(source, columns, rows, records=records)


def _text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _check_size(source: Source, columns: int, rows: int, characters: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{source.name} has {columns:,} columns, and a file may have {MAX_COLUMNS:,}. Split it."
        )
    shape = f"{source.name} has {columns:,} columns and {rows:,} rows"
    if columns * rows > MAX_CELLS:
        raise InputError(f"{shape}, and a file may have {MAX_CELLS:,} cells. Split it.")
    if columns * rows > max(FEW_CELLS, MAX_CELLS_PER_CHARACTER * characters):
        raise InputError(f"{shape}, nearly all of it empty. Delete the unused columns or rows.")
