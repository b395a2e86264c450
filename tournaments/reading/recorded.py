"""Reads results that were recorded elsewhere: `left,right,winner` rows, or counts of wins."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tournaments.errors import InputError, quote, some
from tournaments.ratings.results import Results
from tournaments.reading.header import key
from tournaments.reading.sources import Finder, Source
from tournaments.reading.spelling import identity, look_alikes, unify, without_stray_marks
from tournaments.reading.tables import Table, read_table

SIDES = [("left", "right"), ("modela", "modelb"), ("home", "away"), ("player1", "player2")]
WINNERS = ["winner", "result", "outcome"]
TIES = ["tie", "draw", "tie (bothbad)"]
UNDECIDED = ["pending", "failed", "void"]
MAX_WINS = 1e9


@dataclass(frozen=True, slots=True)
class Columns:
    """The names of the columns, where they are not the usual ones."""

    left: str | None = None
    right: str | None = None
    winner: str | None = None
    left_wins: str | None = None
    right_wins: str | None = None


@dataclass(frozen=True, slots=True)
class Recorded:
    names: list[str]  # In alphabetical order, which is the seed order.
    results: Results
    notes: list[str]


def read_results(
    inputs: Iterable[Path | Source], columns: Columns, decimal: str | None = None
) -> Recorded:
    known = {*WINNERS, *np.ravel(SIDES).tolist(), *map(key, filter(None, astuple(columns)))}
    finder = Finder()
    sources = (source for where in inputs for source in finder.find(where))
    tables = [_meetings(read_table(source, known), columns, decimal) for source in sources]
    if not tables or (rows := pl.concat(tables)).is_empty():
        raise InputError("There are no results to rate.")

    counts = pl.concat([rows["left"], rows["right"]]).alias("name").value_counts()
    chosen = unify(counts.sort("count", "name", descending=[True, False])["name"])
    names = sorted(set(chosen.values()), key=identity)
    _require_clear_names(rows, chosen)
    number = {name: position for position, name in enumerate(names)}
    numbers = {spelling: number[name] for spelling, name in chosen.items()}

    left, right = (rows[side].replace_strict(numbers).to_numpy() for side in ("left", "right"))
    wins = rows["left_wins"].to_numpy(), rows["right_wins"].to_numpy()
    return Recorded(names, Results(len(names), left, right, *wins), _spelling_notes(chosen))


def _require_clear_names(rows: pl.DataFrame, chosen: dict[str, str]) -> None:
    """Names such as `AAA` and `AAA.` are surely two entrants only if they have met."""
    if not (pairs := look_alikes(set(chosen.values()), without_stray_marks)):
        return
    met = {frozenset(map(chosen.get, pair)) for pair in rows["left", "right"].unique().rows()}
    for one, other in pairs:
        if {one, other} not in met:
            raise InputError(
                f"{quote(one)} and {quote(other)} differ only in punctuation and never meet, so "
                "they may be one entrant. If so, spell them alike; if not, rename one."
            )


def _spelling_notes(chosen: dict[str, str]) -> list[str]:
    joined = [f"{spelling} as {name}" for spelling, name in chosen.items() if spelling != name]
    return [f"Spellings were joined: read {some(joined)}."] if joined else []


def _meetings(table: Table, columns: Columns, decimal: str | None) -> pl.DataFrame:
    """A row for each of the table's: left, right, left_wins and right_wins."""
    left = _require(table, "left", columns.left, [pair[0] for pair in SIDES])
    right = _require(table, "right", columns.right, [pair[1] for pair in SIDES])
    table = _without_remarks(table)
    if (state := table.find(["state"])) is not None:  # As in a tournament's own export.
        table = table.where(~table.cells(state).is_in(UNDECIDED).fill_null(False))
    rows = pl.DataFrame({"left": _names(table, left), "right": _names(table, right)})
    for row in (_identities(rows["left"]) == _identities(rows["right"])).arg_true():
        raise table.error(row, f"{quote(rows['left'][row])} meets itself.")

    usual_counts = [f"{table.columns[side]} wins" for side in (left, right)]
    has_counts = table.find(WINNERS) is None and table.find(usual_counts) is not None
    if columns.left_wins or columns.right_wins or (has_counts and not columns.winner):
        return rows.with_columns(
            left_wins=_counts(table, "left-wins", columns.left_wins or usual_counts[0], decimal),
            right_wins=_counts(table, "right-wins", columns.right_wins or usual_counts[1], decimal),
        )
    winners = _names(table, _require(table, "winner", columns.winner, WINNERS))
    score = _scores(table, rows.with_columns(winner=winners), left, right)
    times = 1 if table.find(["count"]) is None else _counts(table, "count", "count", decimal)
    return rows.with_columns(left_wins=score * times, right_wins=(1 - score) * times)


def _scores(table: Table, rows: pl.DataFrame, left: int, right: int) -> pl.Series:
    """The left side's share of each point."""
    winner = pl.lit(_identities(rows["winner"]))
    meanings = [
        pl.when(winner == _identities(rows["left"])).then(1.0),
        pl.when(winner == _identities(rows["right"])).then(0.0),
        pl.when(winner.is_in(["left", identity(table.columns[left])])).then(1.0),
        pl.when(winner.is_in(["right", identity(table.columns[right])])).then(0.0),
        pl.when(winner.is_in(TIES)).then(0.5),
    ]
    low, high = rows.select(low=pl.min_horizontal(meanings), high=pl.max_horizontal(meanings))
    for row in low.is_null().arg_true():
        one, other, given = map(quote, rows.row(row))
        raise table.error(row, f"the winner is {given}. Write left, right, tie, {one} or {other}.")
    for row in (low != high).arg_true():
        given = quote(rows["winner"][row])
        raise table.error(row, f"the winner {given} is both a result and a name. Rename {given}.")
    return low


def _counts(table: Table, option: str, column: str, decimal: str | None) -> pl.Series:
    wins = table.numbers(_require(table, option, column, []), decimal)
    for row in (~wins.is_between(0, MAX_WINS)).fill_null(True).arg_true():
        raise table.error(row, f"{column} must be a number of wins, from 0 up.")
    return wins


def _names(table: Table, position: int) -> pl.Series:
    cells = table.cells(position)
    for row in cells.is_null().arg_true():
        raise table.error(row, f"{table.columns[position]} is empty.")
    return cells


def _identities(names: pl.Series) -> pl.Series:
    return names.replace({name: identity(name) for name in names.unique()})


def _without_remarks(table: Table) -> Table:
    """Drop empty rows, repeated headers and comments."""
    is_remark = table.cells(0).str.starts_with("#").fill_null(True)
    return table.where(~(is_remark & table.ends_after_first_cell()) & ~table.repeats_header())


def _require(table: Table, option: str, given: str | None, usual: list[str]) -> int:
    position = table.find([given] if given else usual)
    if position is None:
        raise table.source.error(
            table.line,
            f"there is no {given or option!r} column among {some(table.columns, 8)}. "
            f"Name it with --{option}.",
        )
    return position
