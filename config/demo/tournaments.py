"""Tournaments on generated prices, one of them judged slowly by a stand-in for a model."""

import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

from django.utils import timezone

import jobs
import tournaments
from jobs.testing.server import serve
from tournaments.testing import StandInModel

SERIES = "Generated prices: momentum"
WORDS = ["ASH", "BIRCH", "CEDAR", "ELM", "FIR", "HAZEL", "LARCH", "MAPLE", "OAK", "PINE", "ROWAN"]
SYMBOLS = [f"GEN-{word}{suffix}" for suffix in ("", "2") for word in WORDS]


@contextmanager
def services(folder: Path) -> Iterator[Mapping[str, str]]:
    with serve(StandInModel(latency=0.5)) as url:
        yield {
            "TOURNAMENTS_LLM_URL": url,
            "TOURNAMENTS_LLM_MODEL": "stand-in",
            "TOURNAMENTS_LLM_API_KEY": "",
        }


def seed(site: str) -> str:
    tournaments.start(prices(days_ago=30), judge="momentum", series=SERIES)
    tournaments.start(prices(), judge="return", format="knockout", name="Generated prices: cup")
    ask_the_stand_in.enqueue()
    rank_markets.enqueue()
    return f"Tournaments on generated prices: {site.rstrip('/')}/admin/tournaments/tournament/"


@jobs.handler
def ask_the_stand_in() -> int:
    """A job, because only the workers' settings know where the stand-in listens."""
    return tournaments.start(
        prices(),
        judge="llm",
        criterion="Which market gave the steadier gains for its risk?",
        name="Generated prices: a stand-in model's pick",
        key=f"demo:{jobs.current().id}",
    ).pk


@jobs.handler
def rank_markets() -> int:
    key = f"demo:{jobs.current().id}"
    return tournaments.start(prices(), judge="momentum", series=SERIES, key=key, then=announce).pk


@jobs.handler
def announce(tournament_id: int) -> str:
    leaders = tournaments.report(tournament_id)["standings"][:3]
    return "The top three on generated prices: " + ", ".join(row["entrant"] for row in leaders)


jobs.schedule(rank_markets, cron="0 */4 * * *")


def prices(days_ago: int = 0) -> dict[str, dict[date, float]]:
    """Half a year of random walks, and one market too young to be ranked."""
    end = timezone.now().date() - timedelta(days=days_ago)
    days = [end - timedelta(days=back) for back in reversed(range(180))]
    walks = {symbol: _walk(symbol, days) for symbol in SYMBOLS}
    return walks | {"GEN-SAPLING": _walk("GEN-SAPLING", days[-20:])}


def _walk(symbol: str, days: list[date]) -> dict[date, float]:
    """A day's move depends only on the symbol and the day, so runs of the series overlap."""
    price, walk = 100.0, {}
    for day in days:
        price *= 1 + random.Random(f"{symbol} {day}").gauss(0.0005, 0.015)
        walk[day] = round(price, 2)
    return walk
