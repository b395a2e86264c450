"""Numbers as spreadsheets write them: `1,234.5`, `1.234,5`, `$12.30`, `N/A`."""

from collections.abc import Callable
from decimal import Decimal

import polars as pl

from tournaments.errors import InputError, quote
from tournaments.reading.hints import DECIMAL_MARKS

MISSING = ["null", "n/a", "#n/a", "na", "nan", "none", "nd", "-", "--", "\u2013", "\u2014", "."]

_ORNAMENTS = r"[\p{Sc}\s'\u2019]"
# The minus sign, and the full-width digits and marks of East Asian keyboards.
_TYPOGRAPHIC = {"\u2212": "-"} | {chr(ord(each) + 0xFEE0): each for each in "0123456789.,"}
# Stricter than a price, since a list's column may hold anything: "12 34" is not 1234.
_QUANTITY = (
    r"^[-\u2212]?\p{Sc}?\s?-?\d+([\s'\u2019]\d{3})*(\p{Po}\d+)*([eE][+-]?\d+)?\s?[\p{Sc}%]?$"
)
_SIGNED = r"^\+(\d+\s?%|\d{1,3}[.,]\d{1,6}\s?%?)$"  # A gain, as no telephone number is written.
_SHAPES = {
    ".": r"^[+-]?(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?([eE][+-]?\d+)?$",
    ",": r"^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?([eE][+-]?\d+)?$",
}


def parse_numbers(
    cells: pl.Series,
    *,
    decimal: str | None,
    usual: str | None,
    error: Callable[[int, str], InputError],
) -> pl.Series:
    """Null where a value is missing. All cells must use the same decimal mark.

    Without `decimal`, the cells must show the mark, as `1.5` does and `1.234` does not. Only where
    the point is `usual` for the file is `1.234` taken as it stands.
    """
    plain = cells.cast(pl.Float64, strict=False)
    point_is_likely = (decimal or usual) == "."
    if point_is_likely and plain.is_finite().sum() == cells.count():
        return plain

    given = _bare(without_missing(cells))
    readings = [_read(given, mark) for mark in (decimal or DECIMAL_MARKS)]
    whole = [reading for reading in readings if reading.count() == given.count()]
    if not whole:
        best = max(readings, key=lambda reading: reading.count())
        row = (best.is_null() & given.is_not_null()).arg_true()[0]
        raise error(row, f"{quote(cells[row])} is not a number.")

    doubtful = (whole[0] != whole[-1]).arg_true()
    if len(doubtful) and (not point_is_likely or given.str.contains(",", literal=True).any()):
        row = doubtful[0]
        raise error(
            row,
            f"{quote(cells[row])} may be {whole[0][row]:g} or {whole[1][row]:g}. "
            "Say which is the decimal mark, with --decimal . or --decimal ,",
        )
    return whole[0]


def parse_quantities(
    cells: pl.Series,
    *,
    decimal: str | None,
    usual: str | None,
    error: Callable[[int, str], InputError],
) -> list[float | None]:
    """The numbers of a list's column, if most of its cells are numbers. `5%` is 0.05."""
    numeric = _quantities(cells)
    if not numeric.count():
        return [None] * len(cells)
    numbers = parse_numbers(
        numeric.str.strip_suffix("%"), decimal=decimal, usual=usual, error=error
    )
    is_percent = numeric.str.ends_with("%")
    if not is_percent.any():
        return numbers.to_list()
    for row in (~is_percent & (numbers != 0)).arg_true():
        raise error(
            row,
            f"{quote(cells[row])} has no % sign, but {quote(cells.filter(is_percent)[0])} has. "
            "Write the whole column one way.",
        )
    # Dividing floats would turn 1.1% into 0.011000000000000001.
    return [None if each is None else float(Decimal(str(each)) / 100) for each in numbers]


def _quantities(cells: pl.Series) -> pl.Series:
    """The cells of a list's column that are numbers, if most are, and otherwise nulls.

    A column of codes, which a leading zero or `+` marks, has none. Nor has one of mixed currencies.
    """
    given = without_missing(cells).str.replace(_SIGNED, "$1")
    bare = _bare(given.str.strip_suffix("%"))
    readings = (_read(bare, mark).is_not_null() for mark in DECIMAL_MARKS)
    is_number = max(readings, key=pl.Series.sum) & given.str.contains(_QUANTITY)
    has_codes = given.str.contains(r"^(0\d+|\+\d+|\d{16,})$").any()
    currencies = given.filter(is_number).str.extract(r"([\p{Sc}%])").drop_nulls().n_unique()
    is_numeric = 2 * is_number.sum() > given.count() and not has_codes and currencies < 2
    return given.to_frame().select(pl.when(is_number & is_numeric).then(pl.first())).to_series()


def without_missing(cells: pl.Series) -> pl.Series:
    """Null in place of `N/A` and the like."""
    is_given = ~pl.first().str.to_lowercase().is_in(MISSING)
    return cells.to_frame().select(pl.when(is_given).then(pl.first())).to_series()


def _bare(cells: pl.Series) -> pl.Series:
    return cells.str.replace_all(_ORNAMENTS, "").str.replace_many(_TYPOGRAPHIC)


def _read(cells: pl.Series, mark: str) -> pl.Series:
    text, grouping = pl.col(cells.name), "," if mark == "." else "."
    digits = text.str.replace_all(grouping, "", literal=True).str.replace(mark, ".", literal=True)
    number = digits.cast(pl.Float64, strict=False)
    valid = text.str.contains(_SHAPES[mark]) & number.is_finite()
    return cells.to_frame().select(pl.when(valid).then(number)).to_series()
