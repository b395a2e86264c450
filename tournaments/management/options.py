"""The options of the `tournaments` command's larger sub-commands."""

import argparse
from pathlib import Path

from tournaments.models import Format
from tournaments.reading.hints import DATE_ORDERS, DECIMAL_MARKS, LAYOUTS

# The options of `run` that are passed on to `tournaments.plan` if they are given.
PLAN_OPTIONS = [
    *("judge", "format", "criterion", "both_orders", "rounds", "top", "budget", "void_share"),
    *("seed", "since", "until", "min_coverage", "date_order", "decimal", "name_column", "layout"),
]


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="price files, a folder or a list")
    add("--judge", required=True, metavar="NAME", help="see `tournaments judges`")
    add("--criterion", metavar="TEXT", help="what the llm judge is to look for")
    add("--format", choices=Format.values, help="default: swiss")
    add("--rounds", type=int, metavar="N", help="default: 2 x log2 of the entrants")
    add("--top", type=int, metavar="K", help="how many the top-k format picks (default: 10)")
    add("--budget", type=int, metavar="CALLS", help="the most calls that the judge may get")
    add("--seed", type=int, metavar="N", help="for the draw and the coin flips (default: 0)")
    add("--both-orders", action="store_true", default=None, help="default for the llm judge")
    add("--one-order", action="store_false", dest="both_orders", help="ask once per comparison")
    add(
        "--allow-void",
        type=share,
        dest="void_share",
        metavar="SHARE",
        help="comparisons that may fail without stopping the tournament, such as 5%%",
    )
    add("--name", default="")
    add("--series", default="", help="runs of one series show each entrant's change of rank")
    add("--dry-run", action="store_true", help="show the cost, and stop")
    add_waiting_options(parser)

    add = parser.add_argument_group("reading files").add_argument
    add("--from", dest="since", metavar="DATE", help="the first day of the window")
    add("--to", dest="until", metavar="DATE", help="the last day of the window")
    add(
        "--min-coverage",
        type=share,
        metavar="SHARE",
        help="how much of the window a market's prices must span (default: 80%%)",
    )
    add("--date-order", choices=DATE_ORDERS, help="for dates such as 01/02/2024")
    add("--decimal", choices=DECIMAL_MARKS, metavar="MARK", help="for numbers such as 1,234")
    add("--layout", choices=LAYOUTS, help="for headers such as Date,SPY,NAV: one market, or many")
    add("--name-column", metavar="COLUMN", help="the column that names the entrants")


def add_waiting_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--work", action="store_true", help="run workers until the tournament ends")
    add("--no-wait", action="store_true", help="leave it to the workers, and return")
    add_limit_option(parser)


def add_limit_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--limit", type=int, default=100, metavar="N", help="rows of text to show; 0 is all"
    )


def add_rank_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="RESULTS.csv")
    add("--no-prior", action="store_true", help="plain maximum likelihood")
    add("--baseline", metavar="NAME", help="measure strengths from this entrant, not the mean")
    add("--decimal", choices=DECIMAL_MARKS, metavar="MARK", help="for counts such as 1,234")
    add_limit_option(parser)

    add = parser.add_argument_group("names of columns").add_argument
    add("--left", metavar="COLUMN")
    add("--right", metavar="COLUMN")
    add("--winner", metavar="COLUMN", help="it holds left, right, tie or a name")
    add("--left-wins", metavar="COLUMN", help="a count of wins, in place of a winner")
    add("--right-wins", metavar="COLUMN")


def share(text: str) -> float:
    """`5%` or `0.05`."""
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)
