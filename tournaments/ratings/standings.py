"""Points, strengths and the tie-breaks that turn them into places."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from tournaments.ratings import bradley_terry
from tournaments.ratings.results import Floats, Ints, Results

# What entrants are ranked by, most important first; higher is better.
Criteria = Mapping[str, Floats]


@dataclass(frozen=True, slots=True)
class Standings:
    """All that a format may know about the field. Arrays are in seed order."""

    results: Results
    byes: Ints
    points: Floats
    fit: bradley_terry.Fit

    @classmethod
    def of(cls, results: Results, byes: Iterable[int] = (), *, prior: bool = True) -> Self:
        """A bye is a point in the table, but no evidence of strength."""
        counts = np.bincount(np.fromiter(byes, np.int64), minlength=results.size)
        return cls(
            results, counts, results.wins() + counts, bradley_terry.fit(results, prior=prior)
        )

    @property
    def size(self) -> int:
        return self.results.size

    def by_strength(self) -> Criteria:
        return {
            "strength": self.fit.strength.round(7),  # Equals must not be split by rounding errors.
            "points": self.points,
            "Buchholz": self.buchholz(),
            "Sonneborn-Berger": self.sonneborn_berger(),
        }

    def by_points(self) -> Criteria:
        return {
            "points": self.points,
            "head-to-head": self.head_to_head(),
            "Sonneborn-Berger": self.sonneborn_berger(),
        }

    def buchholz(self) -> Floats:
        """The sum of the opponents' points."""
        return self._opponents_points(self.results.games, self.results.games)

    def sonneborn_berger(self) -> Floats:
        """The points of the opponents beaten, and half of those drawn with."""
        return self._opponents_points(self.results.left_wins, self.results.right_wins)

    def head_to_head(self) -> Floats:
        """Points taken from entrants who are level on points."""
        results = self.results
        level = self.points[results.left] == self.points[results.right]
        return results.total(results.left_wins * level, results.right_wins * level)

    def _opponents_points(self, for_left: Floats, for_right: Floats) -> Floats:
        results, points = self.results, self.points
        return results.total(for_left * points[results.right], for_right * points[results.left])


@dataclass(frozen=True, slots=True)
class Table:
    """The standings as people read them. Each list is in seed order."""

    rank: list[int]
    points: list[float]
    played: list[int]
    strength: list[float]
    error: list[float]  # The standard error of the strength.
    group: list[int]  # 1 is the largest set of entrants that results connect.
    tie_break: list[str]  # What settled the place, if the first criterion did not.


def tabulate(
    standings: Standings, criteria: Criteria, variance: Floats, baseline: int | None = None
) -> Table:
    """Give every entrant a place of its own. Where all criteria are level, the seed decides."""
    keys = np.vstack([*criteria.values(), -np.arange(standings.size)])
    order = np.lexsort(-keys[::-1])
    rank = np.argsort(order) + 1

    decisive = (keys[:, order[1:]] != keys[:, order[:-1]]).argmax(axis=0)
    deepest = np.maximum(np.append(decisive, 0), np.append(0, decisive))
    labels = np.array(["", *list(criteria)[1:], "seed"], dtype=object)

    fit = standings.fit
    largest_first = np.argsort(np.argsort(-np.bincount(fit.group), kind="stable")) + 1
    strength = fit.strength if baseline is None else fit.strength - fit.strength[baseline]
    return Table(
        rank=rank.tolist(),
        points=standings.points.tolist(),
        played=standings.results.played().round().astype(int).tolist(),
        strength=(strength.round(9) + 0.0).tolist(),  # Adding zero turns -0.0 into 0.0.
        error=np.sqrt(variance).round(9).tolist(),
        group=largest_first[fit.group].tolist(),
        tie_break=labels[deepest[rank - 1]].tolist(),
    )
