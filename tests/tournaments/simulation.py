"""Plays a format without a database, and measures how well it recovers known strengths.

python -m tests.tournaments.simulation    prints the accuracy table of docs/tournaments.md
"""

import numpy as np
from scipy.special import expit
from scipy.stats import kendalltau

from tournaments.formats import FORMATS, Turn
from tournaments.ratings import Z_95
from tournaments.ratings.results import Results
from tournaments.ratings.standings import Standings, tabulate


def play(name, size, score, *, rounds=None, budget=None, seed=0, top=10):
    """The final standings and each round's pairing. `score(a, b)` is a's share of the point."""
    rules = FORMATS[name]
    length = rules.length(size, rounds, budget)
    meetings, byes, pairings = [], [], []
    standings = Standings.of(Results.of(size))
    for number in range(1, length.rounds + 1):
        pairing = rules.pair(standings, Turn(number, length, seed, min(top, size - 1)))
        meetings += [(a, b, won := score(a, b), 1 - won) for a, b in pairing.pairs]
        byes += pairing.byes
        pairings.append(pairing)
        standings = Standings.of(Results.of(size, meetings), byes)
    return standings, pairings


def table_of(name, standings):
    return tabulate(standings, FORMATS[name].criteria(standings), standings.fit.variance())


def accuracy(name, *, size=128, rounds=None, seeds=50):
    """Mean comparisons, Kendall's tau, top-10 recall and coverage of the 95% intervals."""
    return np.mean([_measure(name, size, rounds, seed) for seed in range(seeds)], axis=0)


def _measure(name, size, rounds, seed):
    truth = np.random.default_rng(seed).normal(0, 1.5, size)
    random = np.random.default_rng([seed, 1000])

    def noisy(a, b):
        return float(random.random() < expit(truth[a] - truth[b]))

    standings, _ = play(name, size, noisy, rounds=rounds, seed=seed)
    table = table_of(name, standings)
    rank, miss = np.array(table.rank), np.abs(table.strength - (truth - truth.mean()))
    return (
        len(standings.results.left),
        kendalltau(-rank, truth).statistic,
        np.mean(rank[np.argsort(-truth)[:10]] <= 10),
        np.mean(miss <= Z_95 * np.array(table.error)),
    )


if __name__ == "__main__":
    print("| Format | Comparisons | Tau | Top-10 recall | Coverage |\n|---|--:|--:|--:|--:|")
    swiss = [("swiss", 7), ("swiss", 14), ("swiss", 30)]
    for name, rounds in [("knockout", None), *swiss, ("top-k", 14), ("round-robin", None)]:
        comparisons, tau, recall, coverage = accuracy(name, rounds=rounds)
        print(f"| {name} | {comparisons:,.0f} | {tau:.3f} | {recall:.2f} | {coverage:.1%} |")
