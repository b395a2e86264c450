"""What every format takes and gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from tournaments.ratings.standings import Criteria, Standings


@dataclass(frozen=True, slots=True)
class Length:
    rounds: int
    comparisons: int


@dataclass(frozen=True, slots=True)
class Turn:
    """The round to be paired."""

    number: int
    length: Length
    seed: int
    top: int | None = None

    def random(self) -> np.random.Generator:
        """The same numbers whenever, and wherever, this round is paired."""
        return np.random.default_rng([self.seed, self.number])


@dataclass(frozen=True, slots=True)
class Pairing:
    """Entrants are numbered from 0 in seed order. A bye scores a point."""

    pairs: list[tuple[int, int]]
    byes: list[int] = field(default_factory=list)


class Format(ABC):
    @abstractmethod
    def length(self, size: int, rounds: int | None, budget: int | None) -> Length:
        """How long a field of `size` takes, given the rounds asked for and comparisons allowed."""

    @abstractmethod
    def pair(self, standings: Standings, turn: Turn) -> Pairing: ...

    def criteria(self, standings: Standings) -> Criteria:
        return standings.by_strength()
