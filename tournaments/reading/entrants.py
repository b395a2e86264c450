"""Reads every input of a tournament, and tells price files from plain lists."""

from dataclasses import dataclass
from typing import Any

from tournaments.errors import InputError, some
from tournaments.reading import layout, prices, things
from tournaments.reading.header import key
from tournaments.reading.hints import Hints
from tournaments.reading.memory import as_inputs
from tournaments.reading.merging import Histories, merge
from tournaments.reading.sources import Finder
from tournaments.reading.tables import Table, read_table


@dataclass(frozen=True, slots=True)
class Inputs:
    """Either markets or things, never both."""

    markets: Histories | None
    things: list[things.Entry]
    notes: list[str]


def read_entrants(entrants: Any, hints: Hints, *, only_prices: bool = False) -> Inputs:
    """With `only_prices`, a file that is not a price file is an error, and never a list."""
    known = prices.KNOWN | things.KNOWN | {key(hints.name_column or "name")}
    finder = Finder()
    bars: list[prices.Bars] = []
    entries: list[things.Entry] = []
    for where in as_inputs(entrants, only_prices=only_prices):
        for source in finder.find(where):
            if not (only_prices or hints.name_column) and things.is_bare_list(source, known):
                entries.extend(things.read_names(source))
                continue
            table = read_table(source, known)
            if only_prices or _holds_prices(table, hints):
                bars.append(prices.read_bars(table, hints))
            else:
                entries.extend(things.read_things(table, hints))

    if bars and entries:
        raise InputError(
            f"{bars[0].file} holds prices, but {entries[0].place} begins a list with no dates. "
            "A tournament ranks either markets or a list."
        )
    things.require_distinct(entries)
    notes = [f"Skipped, as not data: {some(finder.skipped)}."] if finder.skipped else []
    return Inputs(merge(bars) if bars else None, entries, notes)


def _holds_prices(table: Table, hints: Hints) -> bool:
    """A list of things may have dates and prices too, but it names each thing only once."""
    if prices.date_column(table) is None:
        return False
    if {*layout.CLOSES, *layout.ADJUSTED}.intersection(map(key, table.columns)):
        return True
    name = table.find_labels(hints.name_column, things.NAMES)
    if name is None:
        return True
    has_price = table.find(layout.PRICES) is not None
    return has_price and table.cells(name).drop_nulls().is_duplicated().any()
