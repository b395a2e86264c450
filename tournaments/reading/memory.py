"""Lets whatever a caller holds in memory be read by the same code as files."""

import datetime
import decimal
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from tournaments.errors import InputError
from tournaments.reading.sources import DATA_SUFFIXES, Source


def as_inputs(entrants: Any, *, only_prices: bool = False) -> Iterator[Path | Source]:
    """See `tournaments.start` for what `entrants` may be."""
    entrants = _rereadable(entrants)
    if isinstance(entrants, str | os.PathLike):
        yield Path(entrants)
    elif _is_frame(entrants) or _is_columns(entrants):
        yield _as_source("the table", entrants)
    elif isinstance(entrants, Mapping):
        for symbol, table in entrants.items():
            yield _as_source(f"the table of {symbol}", table, symbol=str(symbol))
    elif isinstance(entrants, Iterable):
        items = list(entrants)
        if items and all(isinstance(item, str) for item in items):
            yield from map(Path, items) if only_prices else [_as_names(items)]
        elif all(isinstance(item, str | Mapping) for item in items):
            yield _as_source("the list", items)
        else:
            for item in items:
                yield from [item] if isinstance(item, Source) else as_inputs(item)
    else:
        raise InputError(f"Entrants cannot be read from a {type(entrants).__name__}.")


def _as_names(names: list[str]) -> Source:
    """Names may come from a host's users, so they are never opened as files."""
    if all(Path(name).suffix.lower() in DATA_SUFFIXES for name in names):
        raise InputError(
            "A list of strings is a list of names. Give files as pathlib.Path objects, "
            "or these names as {'name': …}."
        )
    return _as_source("the list", names)


def _rereadable(table: Any) -> Any:
    """Telling a dict's shape takes a look at its values, which would use up part of an iterator."""
    if not isinstance(table, Mapping):
        return table
    return {
        name: list(cells) if isinstance(cells, Iterator) else cells for name, cells in table.items()
    }


def _is_frame(table: object) -> bool:
    return isinstance(table, pl.DataFrame) or hasattr(table, "to_csv")


def _is_columns(table: object) -> bool:
    """A dict of equally long lists of plain values."""
    return isinstance(table, Mapping) and all(
        isinstance(cells, Iterable)
        and not (_is_frame(cells) or isinstance(cells, str | Mapping))
        and not isinstance(next(iter(cells), None), Mapping | tuple | list)
        for cells in table.values()
    )


def _as_source(name: str, table: Any, *, symbol: str | None = None) -> Source:
    try:
        text = _as_text(_rereadable(table), one_market=symbol is not None)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{name.capitalize()} cannot be read: {error}") from error
    return Source(name, text.encode(errors="replace"), symbol)


def _as_text(table: Any, *, one_market: bool) -> str:
    """A frame as CSV, and anything else as JSON with a record on each line."""
    if isinstance(table, pl.DataFrame):
        return table.write_csv()
    if hasattr(table, "to_csv"):  # pandas, whose index holds either dates or mere row numbers.
        if table.ndim == 1 and one_market:
            table = table.rename("Close")
        counts_rows = table.index.names == [None] and table.index.dtype.kind == "i"
        return str(table.to_csv(index=not counts_rows))
    if _is_columns(table):
        table = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    elif isinstance(table, Mapping):
        table = table.items()
    rows = (
        dict(zip(("date", "close"), row, strict=True)) if isinstance(row, tuple | list) else row
        for row in table
    )
    return "[" + "\n".join(map(json.JSONEncoder(default=_plain).encode, rows)) + "]"


def _plain(value: Any) -> object:
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)  # NumPy's values have it.
