"""Tables past the limits on columns and cells are refused under a memory cap."""

import json

import pytest

from tests.limits.support import capped
from tournaments.errors import InputError
from tournaments.reading import tables, things
from tournaments.reading.entrants import read_entrants
from tournaments.reading.hints import Hints
from tournaments.reading.recorded import Columns, read_results
from tournaments.reading.sources import Source


def as_entrants(text):
    return read_entrants([Source("f.csv", text.encode())], Hints())


def as_results(text):
    return read_results([Source("f.csv", text.encode())], Columns())


def header(columns, first="Date"):
    return ",".join([first, *(f"M{n}" for n in range(columns))]) + "\n"


@pytest.fixture(autouse=True)
def started():
    """Polars starts its threads on first use, which the cap is not about."""
    as_entrants(header(2) + "2024-01-12,1,2\nThe end")
    as_results("left,right,winner\nA,B,left")


@pytest.mark.parametrize("read", [as_entrants, as_results])
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: header(tables.MAX_COLUMNS), "has 100,002 columns, and a file may have 100,001"),
        (lambda: "Date" + ";ab" * 2_000_000, "has 2,000,001 columns"),
        (lambda: "Date,Close\n2024-01-12" + ',"ab"' * 1_000_000, "has 1,000,001 columns"),
        (lambda: json.dumps(dict.fromkeys(range(tables.MAX_COLUMNS + 1))), "has 100,002 columns"),
        (lambda: header(10_000) + "\n" * 20_000, "may have 200,000,000 cells"),
        (lambda: header(10_000) + "2024-01-12\n" * 19_000, "nearly all of it empty"),
        (lambda: "\n".join(json.dumps({n: 1}) for n in range(14_000)), "nearly all of it empty"),
    ],
    ids=["one too many", "header", "row", "JSON", "cells", "short rows", "unlike records"],
)
def test_a_table_past_a_limit_is_refused(read, make, message):
    text = make()

    with capped(), pytest.raises(InputError, match=message):
        read(text)


def test_a_list_has_fewer_columns_than_a_wide_table():
    with capped(), pytest.raises(InputError, match="a list may have 1,000 columns, not 1,001"):
        as_entrants(header(things.MAX_COLUMNS, "name") + "A")


def test_the_widest_table_is_read_with_its_repeated_header_and_footer():
    markets = tables.MAX_COLUMNS - 1
    text = "".join(f"{header(markets)}2024-01-1{day}{',1.5' * markets}\n" for day in (2, 3))

    with capped(megabytes=2000, cpu_seconds=20):
        read = as_entrants(text + "Source: me").markets

    assert (len(read.symbols), read.prices.height) == (markets, 2 * markets)
