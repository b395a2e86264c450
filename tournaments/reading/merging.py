"""Joins the bars of many files into one price history for each market."""

from dataclasses import dataclass

import polars as pl

from tournaments.errors import InputError, quote
from tournaments.reading.header import key
from tournaments.reading.prices import Bars
from tournaments.reading.spelling import look_alikes, unify

SAME_PRICE = 1e-4  # Two downloads may round differently.


@dataclass(frozen=True, slots=True)
class Histories:
    symbols: list[str]
    prices: pl.DataFrame  # symbol, time and price, in that order and sorted so; no nulls.


def merge(files: list[Bars]) -> Histories:
    """Uses the adjusted close where a market has one. Files that disagree are refused."""
    rows = pl.concat([bars.rows for bars in files], rechunk=True)
    file = pl.int_range(len(files)).repeat_by(pl.Series([bars.rows.height for bars in files]))
    rows = rows.with_columns(file=pl.select(file.explode().drop_nulls()).to_series())

    spellings = {*rows["symbol"].unique(), *(name for bars in files for name in bars.symbols)}
    chosen = unify(sorted(spellings))
    if respelled := {name: usual for name, usual in chosen.items() if name != usual}:
        rows = rows.with_columns(pl.col("symbol").replace(respelled))

    names = [bars.file for bars in files]
    _require_one_basis(rows, names)
    has_adjusted = pl.col("adjusted").count().over("symbol", "file") > 0
    rows = (
        rows.with_columns(price=pl.when(has_adjusted).then("adjusted").otherwise("close"))
        .drop_nulls("price")
        .select("symbol", "time", "price", "file", "line")
        .sort("symbol", "time", "price")
    )
    repeats = (pl.col("symbol") == pl.col("symbol").shift()) & (pl.col("time").diff() == 0)
    rows = rows.with_columns(repeats=repeats.fill_null(False))
    _require_agreement(rows, names)
    _require_clear_symbols(rows, names)
    prices = rows.filter(~pl.col("repeats")).select("symbol", "time", "price")
    return Histories(sorted(set(chosen.values())), prices)


def _require_one_basis(rows: pl.DataFrame, names: list[str]) -> None:
    """Joining adjusted to plain closes would put a jump into the history."""
    pieces = rows.group_by("symbol", "file").agg(
        is_adjusted=(pl.col("adjusted") != pl.col("close")).any(),
        is_plain=(pl.col("adjusted").count() == 0) & (pl.col("close").count() > 0),
    )
    mixed = pieces.filter("is_adjusted").join(pieces.filter("is_plain"), on="symbol")
    for piece in mixed.sort("symbol", "file", "file_right").iter_rows(named=True):
        raise InputError(
            f"{names[piece['file']]} has adjusted closes for {piece['symbol']}, but "
            f"{names[piece['file_right']]} has only plain ones, so the two cannot be joined. "
            "Download them in the same form, or leave one out."
        )


def _require_clear_symbols(rows: pl.DataFrame, names: list[str]) -> None:
    """`AAA` and `AAA.`, or `BRK.B` and `BRK-B`, are surely two only if their prices ever differ."""
    pairs = pl.DataFrame(
        look_alikes(rows["symbol"].unique(), key),
        schema={"symbol": pl.String, "twin": pl.String},
        orient="row",
    )
    if pairs.is_empty():
        return
    together = rows.join(pairs, on="symbol").join(
        rows.rename({"symbol": "twin"}), on=["twin", "time"]
    )
    differs = (pl.col("price") - pl.col("price_right")).abs() > SAME_PRICE * pl.col("price").abs()
    for pair in pairs.join(together.filter(differs), on="symbol", how="anti").sort("symbol").rows():
        one, other = (rows.filter(symbol=symbol).row(0, named=True) for symbol in pair)
        raise InputError(
            f"{names[other['file']]}, line {other['line']}: {quote(other['symbol'])} may be the "
            f"same market as {quote(one['symbol'])} in {names[one['file']]}, line {one['line']}. "
            "If so, spell them alike; if not, rename one."
        )


def _require_agreement(rows: pl.DataFrame, names: list[str]) -> None:
    differs = pl.col("price").diff() > SAME_PRICE * pl.col("price").abs()
    for position in rows.select(pl.arg_where(pl.col("repeats") & differs)).to_series():
        one, other = rows.slice(position - 1, 2).sort("file", "line").iter_rows(named=True)
        when = str(one["time"]).removesuffix(" 00:00:00")
        raise InputError(
            f"{names[other['file']]}, line {other['line']}: {one['symbol']} is at "
            f"{other['price']:.10g} on {when}, but at {one['price']:.10g} in "
            f"{names[one['file']]}, line {one['line']}. Keep one of the two."
        )
