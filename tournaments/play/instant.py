"""A comparison by an instant judge: one statement, with the entrants read once per process."""

import functools
import threading
from dataclasses import dataclass

import msgspec
from django.db.models import TextField
from django.db.models.functions import Cast

import jobs
from tournaments.judges.registry import Judge, find_judge
from tournaments.judges.verdicts import Contestant, combine
from tournaments.models import Entrant, Tournament
from tournaments.play import store

_loading = threading.Lock()


@dataclass(frozen=True, slots=True)
class _Contest:
    """The parts of a tournament that never change."""

    judge: Judge
    criterion: str
    both_orders: bool
    contestants: dict[int, Contestant]


def compare(tournament_id: int, comparison_id: int, left_id: int, right_id: int) -> object:
    with _loading:
        contest = _load(tournament_id)
    if contest is None:
        return jobs.NothingToDo("The tournament was deleted.")
    left, right = contest.contestants[left_id], contest.contestants[right_id]
    verdicts = [contest.judge.decide(left, right, contest.criterion)]
    if contest.both_orders:
        verdicts.append(contest.judge.decide(right, left, contest.criterion).swapped())
    verdict = combine(verdicts)
    if not store.save_verdict(comparison_id, verdict, calls=len(verdicts)):
        return jobs.NothingToDo("The comparison is no longer pending.")
    return verdict.winner


def forget() -> None:
    """A test suite that resets its sequences gives a new tournament an old one's id."""
    _load.cache_clear()


@functools.lru_cache(maxsize=8)
def _load(tournament_id: int) -> _Contest | None:
    rows = Entrant.objects.filter(tournament_id=tournament_id, seed__isnull=False)
    contestants = {
        pk: Contestant(name, msgspec.json.decode(data))
        for pk, name, data in rows.values_list("pk", "name", Cast("data", TextField()))
    }
    tournament = Tournament.objects.filter(pk=tournament_id).first()
    if tournament is None:
        return None
    judge = find_judge(tournament.judge)
    return _Contest(judge, tournament.criterion, tournament.both_orders, contestants)
