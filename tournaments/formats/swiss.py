"""Entrants with like points meet, by maximum weight matching."""

import itertools
import math

import numpy as np
import rustworkx

from tournaments.errors import InputError
from tournaments.formats.base import Format, Length, Pairing, Turn
from tournaments.formats.round_robin import circle, turns_of_circle
from tournaments.ratings.results import Ints
from tournaments.ratings.standings import Standings

BLOCK = 32

# What a matching avoids. Each cost outweighs any sum of those below it.
REMATCH = 10**24
EXTRA_BYE = 10**20
BYE_A_PLACE_HIGHER = 10**16
POINTS_GAP = 10**6


class Swiss(Format):
    def length(self, size: int, rounds: int | None, budget: int | None) -> Length:
        most = turns_of_circle(size)
        if rounds is None:
            rounds = min(2 * math.ceil(math.log2(size)), most)
        if rounds > most:
            raise InputError(
                f"{size:,} entrants have all met after {most} rounds, so {rounds} would only "
                f"repeat comparisons. Ask for {most} or fewer."
            )
        return Length(rounds, rounds * (size // 2))

    def pair(self, standings: Standings, turn: Turn) -> Pairing:
        if turn.length.rounds == turns_of_circle(standings.size):
            # All must meet, and pairing by points can reach a dead end before they have.
            return circle(standings.size, turn.number - 1)
        return pair_by_points(standings, turn)


def pair_by_points(standings: Standings, turn: Turn) -> Pairing:
    """Pair the table in blocks, from the top. A rematch happens only if no pairing avoids it."""
    order = np.lexsort((turn.random().random(standings.size), -standings.points))
    # In a block where each entrant has met fewer than half of the others, a pairing without
    # rematches exists (Dirac's theorem). So blocks this large never need each other.
    width = max(BLOCK, 2 * turn.number + 2)
    starts = np.arange(max(standings.size // width, 1)) * width
    blocks = np.split(order, starts[1:])

    pairs: list[tuple[int, int]] = []
    byes: list[int] = []
    for block, met in zip(blocks, _meetings_within(standings, order, starts), strict=True):
        entrants, points = block.tolist(), standings.points[block].tolist()
        for one, other in _match(points, standings.byes[block].tolist(), met):
            if other == len(entrants):
                byes.append(entrants[one])
            else:
                pairs.append((entrants[one], entrants[other]))
    return Pairing(pairs, byes)


def _meetings_within(standings: Standings, order: Ints, starts: Ints) -> list[set[tuple[int, int]]]:
    """For each block, the places in it that have met."""
    place = np.argsort(order)
    block_of = np.searchsorted(starts, place, side="right") - 1
    left, right = standings.results.left, standings.results.right
    inside = block_of[left] == block_of[right]
    block = block_of[left[inside]]
    places = np.sort([place[left[inside]], place[right[inside]]], axis=0) - starts[block]
    meetings: list[set[tuple[int, int]]] = [set() for _ in starts]
    for number, one, other in zip(block.tolist(), *places.tolist(), strict=True):
        meetings[number].add((one, other))
    return meetings


def _match(
    points: list[float], byes: list[int], met: set[tuple[int, int]]
) -> list[tuple[int, int]]:
    """The cheapest pairs of places. In an odd block, the place past the last stands for the bye."""
    size = len(points)
    neighbours = [(place, place + 1) for place in range(0, size, 2)]
    if size % 2 == 0 and met.isdisjoint(neighbours):
        return neighbours

    costs = {
        (one, other): REMATCH * ((one, other) in met)
        + POINTS_GAP * round(2 * (points[one] - points[other])) ** 2
        + (other - one)
        for one, other in itertools.combinations(range(size), 2)
    }
    if size % 2:
        for place in range(size):
            costs[place, size] = EXTRA_BYE * byes[place] + BYE_A_PLACE_HIGHER * (size - 1 - place)

    graph: rustworkx.PyGraph[None, int] = rustworkx.PyGraph()
    graph.extend_from_weighted_edge_list(
        [(one, other, 2 * REMATCH - cost) for (one, other), cost in costs.items()]
    )
    matching = rustworkx.max_weight_matching(graph, max_cardinality=True, weight_fn=int)
    return sorted((min(pair), max(pair)) for pair in matching)
