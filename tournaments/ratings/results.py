"""Who met whom and how it ended, as arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Results:
    """Meetings among `size` entrants, who are numbered from 0 in seed order.

    A draw is half a win for each side. A void meeting has no wins on either side, so it adds
    nothing to points or strengths, yet pairing still knows that the two have met.
    """

    size: int
    left: Ints
    right: Ints
    left_wins: Floats
    right_wins: Floats

    @classmethod
    def of(cls, size: int, meetings: Iterable[tuple[int, int, float, float]] = ()) -> Self:
        """From (left, right, left's wins, right's wins) rows."""
        left, right, left_wins, right_wins = np.array(list(meetings), float).reshape(-1, 4).T
        return cls(size, left.astype(np.int64), right.astype(np.int64), left_wins, right_wins)

    @property
    def games(self) -> Floats:
        return self.left_wins + self.right_wins

    def total(self, for_left: Floats, for_right: Floats) -> Floats:
        """Sum a value of each meeting by entrant."""
        sums = np.bincount(self.left, for_left, self.size)
        return (sums + np.bincount(self.right, for_right, self.size)).astype(np.float64)

    def wins(self) -> Floats:
        return self.total(self.left_wins, self.right_wins)

    def played(self) -> Floats:
        return self.total(self.games, self.games)

    def have_met(self, ones: Ints, others: Ints) -> NDArray[np.bool_]:
        """For each pair, whether it has met, in either order."""
        return np.isin(self._codes(ones, others), self._codes(self.left, self.right))

    def _codes(self, ones: Ints, others: Ints) -> Ints:
        codes: Ints = np.minimum(ones, others) * self.size + np.maximum(ones, others)
        return codes
