"""Whole tournaments, from `start` to final standings: reading, pairing, judging and rating."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from django.test import override_settings

import jobs
import tournaments
from jobs.testing.server import serve
from tournaments.conf import LLM_QUEUE
from tournaments.models import Tournament
from tournaments.testing import StandInModel

from ..peers.catalogue import DRAMATIQ
from ..scenario import Bench, scenario

ROUNDS = 14
MODEL_LIMIT = 100  # Calls a second.
MODEL_LATENCY = 0.2
PATIENCE = 300


@scenario("tournament", needs=["one-row"])
def swiss(bench: Bench) -> None:
    sizes = bench.size(1000, quick=40), bench.size(10_000, quick=400)
    names = [f"Swiss tournament of {size:,} markets" for size in sizes]
    files = [write_prices(bench.folder, size) for size in sizes]
    with jobs.workers(processes=2):
        play(files[0], judge="return")  # Workers load NumPy when they first close a round.
        for _ in bench.repeats:
            for name, file in zip(names, files, strict=True):
                comparisons, seconds = play(file, judge="return", rounds=ROUNDS)
                bench.record(name, comparisons / seconds, unit="comparisons/s")
    bench.compare(names[1], DRAMATIQ.name, work="One-row jobs", must=1, aim=2)
    bench.compare(names[1], work=names[0], must=0.5)


@scenario("slow-judge")
def slow_judge(bench: Bench) -> None:
    """It takes as long as the limit dictates, so it runs once."""
    size = bench.size(500, quick=50)
    work = f"Calls to a slow model, {size} markets"
    model = StandInModel(latency=MODEL_LATENCY, per_second=MODEL_LIMIT)
    jobs.set_limits(LLM_QUEUE, rate=f"{MODEL_LIMIT}/s")
    with serve(model) as url:
        settings = {"LLM_URL": url, "LLM_MODEL": "stand-in"}
        environment = {f"TOURNAMENTS_{key}": value for key, value in settings.items()}
        workers = jobs.workers(processes=2, threads=16, env=environment)
        with override_settings(TOURNAMENTS=settings), workers:
            file = write_prices(bench.folder, size)
            play(file, judge="return", rounds=4)
            comparisons, seconds = play(file, judge="llm", criterion="Steadier gains", rounds=4)
    if model.accepted != 2 * comparisons:
        raise RuntimeError(f"{comparisons} comparisons took {model.accepted} calls.")
    bench.record(work, 2 * comparisons / seconds, unit="calls/s")
    bench.record(work, MODEL_LIMIT, unit="calls/s", system="The model's limit")
    bench.compare(work, "The model's limit", must=0.9)


def play(file: Path, **options: Any) -> tuple[int, float]:
    started = time.perf_counter()
    tournament = tournaments.start(file, **options)
    running = Tournament.objects.filter(pk=tournament.pk, state=Tournament.State.RUNNING)
    while running.exists() and time.perf_counter() < started + PATIENCE:
        time.sleep(0.02)
    seconds = time.perf_counter() - started

    tournament.refresh_from_db()
    comparisons = tournament.comparisons.decided().count()
    if tournament.provisional or comparisons != tournament.comparisons_planned:
        raise RuntimeError(f"The tournament is {tournament.state}. {tournament.reason}")
    return comparisons, seconds


def write_prices(folder: Path, markets: int, days: int = 30) -> Path:
    """A long table of random walks."""
    walks = np.exp(np.random.default_rng(0).normal(0, 0.02, (markets, days)).cumsum(axis=1))
    path = folder / f"prices-{markets}.csv"
    pl.DataFrame(
        {
            "symbol": np.repeat([f"M{number}" for number in range(markets)], days),
            "date": np.tile(np.datetime64("2024-01-01") + np.arange(days), markets),
            "close": (100 * walks).round(4).ravel(),
        }
    ).write_csv(path)
    return path
