"""Finds a CSV file's separator and header among its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

SEPARATORS = ",;\t|"
LINES_SEARCHED = 30


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    separator: str
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def key(column: str) -> str:
    """One spelling for `Adj Close`, `adj_close`, `adjClose` and `<ADJCLOSE>`."""
    return re.sub(r"[\W_]+", "", column).casefold()


def find_header(lines: list[str], known: Collection[str]) -> Header | None:
    """The line that names most of the `known` columns, or else the first full one."""
    readings = [
        reading
        for number, line in enumerate(lines, start=1)
        for separator in SEPARATORS
        if separator == "," or separator in line
        if (reading := Header(number, separator, split(line, separator))).filled
    ]
    if not readings:
        return None

    def recognised(reading: Header) -> int:
        words = (key(cell) for cell in reading.cells if cell[:1] and not cell[0].isdigit())
        return len(set(words).intersection(known))

    count, best = max(
        ((recognised(reading), reading) for reading in readings),
        key=lambda scored: (scored[0], scored[0] and scored[1].filled),
    )
    return best if count else _first_full(readings)


def split(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _first_full(readings: list[Header]) -> Header:
    """The first line with the most usual shape that is not a title on its own."""
    wide = [reading for reading in readings if any(reading.cells[1:])]
    lines = len({reading.line for reading in readings})
    shapes = Counter((reading.separator, len(reading.cells)) for reading in wide)
    if not shapes or 2 * max(shapes.values()) <= lines:
        return readings[0]
    usual = max(shapes, key=lambda shape: (shapes[shape], shape[0] != ","))
    return next(reading for reading in wide if (reading.separator, len(reading.cells)) == usual)
