"""Reads CSV or JSON into a table of text that remembers each row's line."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from tournaments.errors import InputError
from tournaments.reading.header import LINES_SEARCHED, Header, find_header, key, split
from tournaments.reading.numbers import parse_numbers
from tournaments.reading.records import looks_like_json, read_records
from tournaments.reading.sources import Source

MAX_COLUMNS = 100_001
MAX_CELLS = 200_000_000

# Binance's monthly files have no header.
_KLINE = re.compile(r"\d{13}|\d{16}")
_KLINE_COLUMNS = ["open_time", "open", "high", "low", "close", "volume", *[""] * 6]


@dataclass(frozen=True, slots=True)
class Table:
    """`rows` has a column `line`, and one of text for each of `columns`, named by position."""

    source: Source
    columns: list[str]
    rows: pl.DataFrame
    separator: str = ","
    line: int = 1  # Of the header.
    above: tuple[str, ...] = ()  # The cells of the line above the header.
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

    def cells(self, position: int) -> pl.Series:
        """A column's trimmed text, with null for an empty cell."""
        return self.rows.select(trimmed(pl.col(str(position)))).to_series()

    def numbers(self, position: int, decimal: str | None = None) -> pl.Series:
        cells = self.cells(position)
        return parse_numbers(cells, decimal=decimal, separator=self.separator, error=self.error)

    def where(self, keep: pl.Series) -> Self:
        return self if keep.all() else replace(self, rows=self.rows.filter(keep))

    def repeats_header(self) -> pl.Series:
        """For each row, whether every cell is its column's name."""
        cells = (pl.col(str(at)).str.strip_chars().fill_null("") for at in range(len(self.columns)))
        same = (cell == column for cell, column in zip(cells, self.columns, strict=True))
        return self.rows.select(pl.all_horizontal(same)).to_series()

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


def trimmed(text: pl.Expr) -> pl.Expr:
    stripped = text.str.strip_chars()
    return pl.when(stripped != "").then(stripped)


def read_table(source: Source, known: Collection[str]) -> Table:
    """`known` holds the keys of the column names that mark the header."""
    text = source.text()
    if looks_like_json(source, text):
        return _from_records(source, read_records(source, text))

    lines = text.split("\n", LINES_SEARCHED)
    header = find_header(lines[:LINES_SEARCHED], known)
    if header is None:
        raise InputError(f"{source.name} is empty.")
    if len(header.cells) == len(_KLINE_COLUMNS) and _KLINE.fullmatch(header.cells[0]):
        header = Header(header.line - 1, header.separator, _KLINE_COLUMNS)
    body = "\n".join(lines[header.line :])
    _check_size(source, len(header.cells), body.count("\n"))
    above = split(lines[header.line - 2], header.separator) if header.line > 1 else []
    rows = _read_rows(source, header, body)
    return Table(source, header.cells, rows, header.separator, header.line, tuple(above))


def _read_rows(source: Source, header: Header, body: str) -> pl.DataFrame:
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
        too_long = rows.filter(trimmed(pl.col("extra")).is_not_null())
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


def _from_records(source: Source, numbered: list[tuple[int, dict[str, Any]]]) -> Table:
    records = [record for _, record in numbered]
    columns = list(dict.fromkeys(column for record in records for column in record))
    _check_size(source, len(columns), len(records))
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


def _check_size(source: Source, columns: int, rows: int) -> None:
    if columns > MAX_COLUMNS or columns * rows > MAX_CELLS:
        raise InputError(
            f"{source.name} has {columns:,} columns and {rows:,} rows. A file may have "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Split it."
        )
