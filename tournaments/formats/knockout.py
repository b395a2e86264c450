"""A seeded bracket: the top seeds get the byes, and meet as late as they can."""

import numpy as np

from tournaments.errors import InputError
from tournaments.formats.base import Format, Length, Pairing, Turn
from tournaments.ratings.standings import Criteria, Standings


class Knockout(Format):
    def length(self, size: int, rounds: int | None, budget: int | None) -> Length:
        length = Length(_depth(size), size - 1)
        if rounds not in (None, length.rounds):
            raise InputError(
                f"A knockout of {size:,} entrants takes {length.rounds} rounds. "
                "Leave the rounds out."
            )
        return length

    def pair(self, standings: Standings, turn: Turn) -> Pairing:
        slots = bracket(standings)[turn.number - 1]
        pairs, byes = [], []
        for one, other in zip(slots[::2], slots[1::2], strict=True):
            if one is not None and other is not None:
                pairs.append((one, other))
            elif one is not None:
                byes.append(one)
        return Pairing(pairs, byes)

    def criteria(self, standings: Standings) -> Criteria:
        reached = np.zeros(standings.size)
        for number, slots in enumerate(bracket(standings)):
            reached[[entrant for entrant in slots if entrant is not None]] = number
        return {"round reached": reached, **standings.by_strength()}


def bracket(standings: Standings) -> list[list[int | None]]:
    """Who fills each slot of each round, and last the winner. None is a bye, or not yet known."""
    results = standings.results
    advances = {}
    for left, right, margin in zip(
        results.left.tolist(),
        results.right.tolist(),
        (results.left_wins - results.right_wins).tolist(),
        strict=True,
    ):
        better_seed = min(left, right)  # It goes through on a draw.
        winner = left if margin > 0 else right if margin < 0 else better_seed
        advances[left, right] = advances[right, left] = winner

    rounds = [first_round(standings.size)]
    while len(slots := rounds[-1]) > 1:
        rounds.append(
            [
                one if other is None and len(rounds) == 1 else advances.get((one, other))
                for one, other in zip(slots[::2], slots[1::2], strict=True)
            ]
        )
    return rounds


def first_round(size: int) -> list[int | None]:
    seeds = [0]
    for _ in range(_depth(size)):
        last = 2 * len(seeds) - 1
        seeds = [each for seed in seeds for each in (seed, last - seed)]
    return [seed if seed < size else None for seed in seeds]


def _depth(size: int) -> int:
    return (size - 1).bit_length()
