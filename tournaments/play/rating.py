"""Rates a tournament from its rows."""

from dataclasses import dataclass

import numpy as np

from tournaments.formats import FORMATS
from tournaments.models import Tournament
from tournaments.play import store
from tournaments.ratings.bradley_terry import EXACT_UP_TO
from tournaments.ratings.results import Results
from tournaments.ratings.standings import Standings, tabulate


@dataclass(frozen=True, slots=True)
class Field:
    ids: list[int]  # Of the entrants, in seed order.
    standings: Standings


def rate(tournament: Tournament) -> Field:
    """Fit the strengths to every settled comparison so far. Nothing is written."""
    ids = store.entrant_ids(tournament)
    rounds = dict(tournament.rounds.values_list("pk", "byes"))
    comparison, left, right, left_halves, right_halves = (
        np.array(column, np.int64) for column in store.outcomes(list(rounds))
    )
    # Sums of floats depend on their order, and rows come in the order that workers wrote them.
    order = np.argsort(comparison)
    first = min(ids)  # `number[id - first]` is an entrant's place in seed order.
    number = np.zeros(max(ids) - first + 1, np.int64)
    number[np.array(ids) - first] = np.arange(len(ids))
    results = Results(
        len(ids),
        number[left[order] - first],
        number[right[order] - first],
        left_halves[order] / 2,
        right_halves[order] / 2,
    )
    byes = [number[entrant - first] for each in rounds.values() for entrant in each]
    return Field(ids, Standings.of(results, byes))


def publish(tournament: Tournament, field: Field, *, final: bool) -> int:
    """Write the standings to the entrants' rows, and return the leader's id."""
    standings = field.standings
    is_cheap = standings.size <= EXACT_UP_TO // 5
    variance = standings.fit.variance() if final or is_cheap else standings.fit.rough_variance()
    table = tabulate(standings, FORMATS[tournament.format].criteria(standings), variance)
    store.save_standings(field.ids, table)
    return field.ids[table.rank.index(1)]
