"""Everyone meets everyone once."""

import math

from tournaments.errors import InputError
from tournaments.formats.base import Format, Length, Pairing, Turn
from tournaments.ratings.standings import Criteria, Standings

# No pair depends on a result, so a large field plays several turns of the circle in one round.
MAX_ROUNDS = 50


class RoundRobin(Format):
    def length(self, size: int, rounds: int | None, budget: int | None) -> Length:
        length = Length(min(turns_of_circle(size), MAX_ROUNDS), math.comb(size, 2))
        if rounds not in (None, length.rounds):
            raise InputError(
                f"A round-robin of {size:,} entrants takes {length.rounds} rounds. "
                "Leave the rounds out, or choose the Swiss format."
            )
        return length

    def pair(self, standings: Standings, turn: Turn) -> Pairing:
        size = standings.size
        turns = range(turn.number - 1, turns_of_circle(size), turn.length.rounds)
        return Pairing([pair for each in turns for pair in circle(size, each).pairs])

    def criteria(self, standings: Standings) -> Criteria:
        played = standings.results.played()
        # Points mislead while some have played more than others: under way, or after voids.
        return standings.by_points() if played.min() == played.max() else standings.by_strength()


def turns_of_circle(size: int) -> int:
    return size if size % 2 else size - 1


def circle(size: int, turn: int) -> Pairing:
    """The circle method: entrants sit in a ring, which turns by one seat each time."""
    ring = turns_of_circle(size)
    pairs = [((turn + step) % ring, (turn - step) % ring) for step in range(1, ring // 2 + 1)]
    return Pairing(pairs, [turn]) if size % 2 else Pairing([(turn, size - 1), *pairs])
