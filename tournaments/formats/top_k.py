"""Spends comparisons where they best tell who is among the top k."""

import math

import numpy as np
from scipy.special import expit, ndtr

from tournaments.formats.base import Format, Length, Pairing, Turn
from tournaments.formats.swiss import Swiss, pair_by_points
from tournaments.ratings.results import Floats, Ints
from tournaments.ratings.standings import Standings

OPENING_ROUNDS = 3  # Played as Swiss, so that everyone has a rating to start from.
MOST_IN_A_ROUND = 4  # Comparisons of one entrant.
REACH = 48  # Places in the table over which an opponent is sought.


class TopK(Format):
    def length(self, size: int, rounds: int | None, budget: int | None) -> Length:
        if rounds is not None or budget is None:
            return Swiss().length(size, rounds, budget)
        comparisons = min(budget, math.comb(size, 2))
        return Length(math.ceil(comparisons / (size // 2)), comparisons)

    def pair(self, standings: Standings, turn: Turn) -> Pairing:
        size = standings.size
        unspent = turn.length.comparisons - len(standings.results.left)
        wanted = min(size // 2, unspent)
        if turn.number <= min(OPENING_ROUNDS, size // 2):
            # Sitting out earns no point here: entrants play unequal numbers of comparisons anyway.
            return Pairing(pair_by_points(_with_byes_counted(standings), turn).pairs[:wanted])
        reach, most = REACH, MOST_IN_A_ROUND
        while True:
            pairs = _greedy(*_most_telling_first(standings, turn, reach), size, wanted, most)
            if len(pairs) == wanted or most >= size:
                return Pairing(pairs)
            reach, most = 2 * reach, 2 * most


def _with_byes_counted(standings: Standings) -> Standings:
    results = standings.results
    meetings = np.bincount(np.append(results.left, results.right), minlength=standings.size)
    return Standings(results, meetings.max() - meetings, standings.points, standings.fit)


def _most_telling_first(standings: Standings, turn: Turn, reach: int) -> tuple[Ints, Ints]:
    """Pairs that have not met, by how much their result would say about the cut-off."""
    random, size = turn.random(), standings.size
    strength, variance = standings.fit.strength.round(7), standings.fit.rough_variance()
    order = np.lexsort((random.random(size), -strength))
    gaps = range(1, min(reach, size - 1) + 1)
    ones = np.concatenate([order[:-gap] for gap in gaps])
    others = np.concatenate([order[gap:] for gap in gaps])
    fresh = ~standings.results.have_met(ones, others)
    ones, others = ones[fresh], others[fresh]

    top = turn.top or 1
    cut_off = strength[order[top - 1 : top + 1]].mean()
    doubt = _doubt(ndtr((strength - cut_off) / np.sqrt(variance)))
    information = _doubt(expit(strength[ones] - strength[others]))
    value = information * (variance[ones] + variance[others]) * (doubt[ones] + doubt[others])
    # Single precision makes near-equal values equal, so that chance decides and not rounding.
    best_first = np.lexsort((random.random(len(value)), -value.astype(np.float32)))
    return ones[best_first], others[best_first]


def _doubt(probability: Floats) -> Floats:
    return probability * (1 - probability)


def _greedy(ones: Ints, others: Ints, size: int, wanted: int, most: int) -> list[tuple[int, int]]:
    pairs: list[tuple[int, int]] = []
    appearances = [0] * size
    for one, other in zip(ones.tolist(), others.tolist(), strict=True):
        if len(pairs) == wanted:
            break
        if appearances[one] < most and appearances[other] < most:
            pairs.append((one, other))
            appearances[one] += 1
            appearances[other] += 1
    return pairs
