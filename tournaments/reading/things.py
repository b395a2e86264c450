"""Turns a plain list, one row for each thing to rank, into entries."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tournaments.errors import InputError, quote, some
from tournaments.reading.header import key
from tournaments.reading.hints import Hints
from tournaments.reading.tables import Table

NAMES = ["name", "entrant", "title", "label", "item", "symbol", "ticker", "id", "text"]
KNOWN = {*NAMES, "description", "seed"}

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")  # A leading zero marks a code, not a number.
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})\.[0-9]{1,20}")


@dataclass(frozen=True, slots=True)
class Entry:
    """An entrant that is not stored yet."""

    name: str
    data: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None
    set_aside: str = ""  # Why it cannot take part.
    place: str = ""  # Where it was read, for messages.


def read_things(table: Table, hints: Hints) -> Iterator[Entry]:
    if _is_bare_list(table, hints):
        for line, text in enumerate(table.source.text().split("\n"), start=1):
            if text.strip():
                yield Entry(" ".join(text.split()), place=f"{table.source.name}, line {line}")
        return

    name, seed = _name_column(table, hints), table.find(["seed"])
    columns = [table.cells(position).to_list() for position in range(len(table.columns))]
    typed = table.records or _typed_rows(table, columns)
    labels = {table.columns[position] for position in (name, seed) if position is not None}
    for row, line in enumerate(table.rows["line"]):
        data = {label: value for label, value in typed[row].items() if label not in labels}
        if columns[name][row] is None:
            if data:
                raise table.error(row, f"the {table.columns[name] or 'name'} is missing.")
            continue
        yield Entry(
            " ".join(columns[name][row].split()),
            data,
            seed=None if seed is None else _seed(table, row, columns[seed][row]),
            place=f"{table.source.name}, line {line}",
        )


def _is_bare_list(table: Table, hints: Hints) -> bool:
    """A text file with a name on each line, and no header."""
    has_header = hints.name_column or KNOWN.intersection(map(key, table.columns))
    return table.source.path.suffix.lower() == ".txt" and not has_header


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


def _typed_rows(table: Table, columns: list[list[str | None]]) -> list[dict[str, Any]]:
    labels = [label or f"column {at}" for at, label in enumerate(table.columns, start=1)]
    if len(set(labels)) < len(labels):
        twice = next(label for label in labels if labels.count(label) > 1)
        raise table.source.error(table.line, f"there are two columns called {twice!r}.")
    return [
        {label: value for label, value in zip(labels, row, strict=True) if value is not None}
        for row in zip(*map(_typed, columns), strict=True)
    ]


def _typed(cells: list[str | None]) -> list[Any]:
    """A column of plain numbers becomes numbers. Any other stays text, as it was written."""
    given = [cell for cell in cells if cell is not None]
    if all(map(_INTEGER.fullmatch, given)):
        return [None if cell is None else int(cell) for cell in cells]
    if all(_INTEGER.fullmatch(cell) or _DECIMAL.fullmatch(cell) for cell in given):
        return [None if cell is None else float(cell) for cell in cells]
    return cells


def _seed(table: Table, row: int, cell: str | None) -> int | None:
    if cell is None:
        return None
    if whole := re.fullmatch(r"([0-9]{1,9})([.,]0+)?", cell):
        return int(whole[1])
    raise table.error(row, f"the seed {quote(cell)} is not a whole number.")


def require_distinct(entries: list[Entry]) -> None:
    places: dict[str, str] = {}
    for entry in entries:
        if entry.name in places:
            raise InputError(
                f"{entry.place}: {quote(entry.name)} is already listed in {places[entry.name]}. "
                "Give each entrant a name of its own."
            )
        places[entry.name] = entry.place
