"""Turns a plain list, one row for each thing to rank, into entries."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from tournaments.errors import InputError, quote, some
from tournaments.reading.header import key
from tournaments.reading.hints import Hints
from tournaments.reading.numbers import parse_quantities, without_missing
from tournaments.reading.records import looks_like_json
from tournaments.reading.sources import Source
from tournaments.reading.tables import Table, read_header

NAMES = ["name", "entrant", "title", "label", "item", "symbol", "ticker", "id", "text"]
KNOWN = {*NAMES, "description", "seed"}
MAX_COLUMNS = 1000

Record = dict[str, Any]

_DATED_NUMBER = re.compile(r"^\d+[-/.]\d+[-/.]\d[^,;\t|\n]*[,;\t|] ?\d", re.MULTILINE)  # A price.


@dataclass(frozen=True, slots=True)
class Entry:
    """An entrant that is not stored yet."""

    name: str
    data: dict[str, Any] = field(default_factory=dict)
    seed: float | None = None
    set_aside: str = ""  # Why it cannot take part.
    place: str = ""  # Where it was read, for messages.


def is_bare_list(source: Source, known: Collection[str]) -> bool:
    """A text file with a name on each line. A name may hold commas, or be "Title" or "Date"."""
    if source.path.suffix.lower() != ".txt" or looks_like_json(source, text := source.text()):
        return False
    header = read_header(source, text, known)
    keys = set(map(key, header.cells))
    if header.filled == 1:
        is_first = not "".join(text.split("\n", header.line)[: header.line - 1]).strip()
        has_header = "name" in keys or (is_first and not keys.isdisjoint(NAMES))
    else:
        has_header = not keys.isdisjoint(known)
    return not has_header and not _DATED_NUMBER.search(text)


def read_names(source: Source) -> Iterator[Entry]:
    for line, text in enumerate(source.text().split("\n"), start=1):
        if text.strip():
            yield Entry(" ".join(text.split()), place=f"{source.name}, line {line}")


def read_things(table: Table, hints: Hints) -> Iterator[Entry]:
    """An entry for each row, with the cells other than its name and seed as its data."""
    if len(table.columns) > MAX_COLUMNS:
        raise table.source.error(
            table.line, f"a list may have {MAX_COLUMNS:,} columns, not {len(table.columns):,}."
        )
    name, seed = _name_column(table, hints), table.find(["seed"])
    names = table.cells(name).to_list()
    seeds = [None] * len(names) if seed is None else table.numbers(seed, hints.decimal).to_list()
    labels = {table.columns[position] for position in (name, seed) if position is not None}
    rows = zip(names, seeds, _typed_rows(table, hints), strict=True)
    last = max((row for row, each in enumerate(names) if each), default=0)
    for row, (text, number, cells) in enumerate(rows):
        data = {label: value for label, value in cells.items() if label not in labels}
        if text is None and data:
            raise table.error(row, f"the {table.columns[name] or 'name'} is missing.")
        if row == last and (text or "").lower() in ("total", "sum", "```"):
            raise table.error(row, f"{text!r} looks like a footer. Delete it, or move it up.")
        if text is not None:
            place = f"{table.source.name}, line {table.rows['line'][row]}"
            yield Entry(" ".join(text.split()), data, seed=number, place=place)


def _name_column(table: Table, hints: Hints) -> int:
    position = table.find([hints.name_column] if hints.name_column else NAMES)
    if position is None:
        wanted = repr(hints.name_column) if hints.name_column else "name"
        raise table.source.error(
            table.line,
            f"there is no {wanted} column among {some(table.columns, 8)}. Add a header with a "
            "column called name, or say which one holds the names, with --name-column.",
        )
    return position


def _typed_rows(table: Table, hints: Hints) -> list[Record]:
    if table.records:
        return _typed_records(table, table.records, hints)
    labels = [label or f"column {at}" for at, label in enumerate(table.columns, start=1)]
    for label, count in Counter(labels).most_common(1):
        if count > 1:
            raise table.source.error(table.line, f"there are two columns called {label!r}.")
    columns = [_typed(table, table.cells(at), hints) for at in range(len(labels))]
    return [
        {label: value for label, value in zip(labels, row, strict=True) if value is not None}
        for row in zip(*columns, strict=True)
    ]


def _typed_records(table: Table, records: list[Record], hints: Hints) -> list[Record]:
    """Strings are read as a CSV file's cells are. JSON's other values stay as they are."""
    for position, label in enumerate(table.columns):
        values = [record.get(label) for record in records]
        if not any(isinstance(value, str) for value in values):
            continue
        cells = pl.Series(str(position), list(map(_as_cell, values)), pl.String)
        for record, value, typed in zip(records, values, _typed(table, cells, hints), strict=True):
            if isinstance(value, str) and not isinstance(typed, str):
                record[label] = typed
    return records


def _as_cell(value: object) -> str | None:
    """A real number counts towards its column's kind, and says nothing of the decimal mark."""
    if isinstance(value, str):
        return value.strip() or "-"
    return str(int(bool(value))) if type(value) in (int, float) else None


def _typed(table: Table, cells: pl.Series, hints: Hints) -> list[Any]:
    """In a column that is mostly numbers, they become numbers. The rest stays as it was written.

    Left as text for the sake of one stray cell, "9" would beat "10" in a judge's comparison.
    """
    numbers = parse_quantities(
        cells, decimal=hints.decimal, usual=table.usual_mark, error=table.error
    )
    if numbers.count(None) == len(numbers):
        return cells.to_list()
    return [
        text if number is None else int(number) if number.is_integer() else number
        for number, text in zip(numbers, without_missing(cells), strict=True)
    ]


def require_distinct(entries: list[Entry]) -> None:
    places: dict[str, str] = {}
    for entry in entries:
        if entry.name in places:
            raise InputError(
                f"{entry.place}: {quote(entry.name)} is already listed in {places[entry.name]}. "
                "Give each entrant a name of its own."
            )
        places[entry.name] = entry.place
