"""A comparison by an instant judge, whose job runs no statement of its own.

The entrants are read once per process, and the verdict is the job's result. The closing job copies
a whole round's results to their rows at once. One that is lost before then is simply worked out
again, because the judge is a pure function.
"""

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

# A round's first jobs start together, and each thread would read the whole field.
_loading = threading.Lock()


@dataclass(frozen=True, slots=True)
class _Contest:
    """The parts of a tournament that never change."""

    judge: Judge
    criterion: str
    both_orders: bool
    contestants: dict[int, Contestant]


def compare(tournament_id: int, left_id: int, right_id: int) -> object:
    with _loading:
        contest = _load(tournament_id)
    if contest is None:
        return jobs.NothingToDo("The tournament was deleted.")
    left, right = contest.contestants[left_id], contest.contestants[right_id]
    try:
        verdicts = [contest.judge.decide(left, right, contest.criterion)]
        if contest.both_orders:
            verdicts.append(contest.judge.decide(right, left, contest.criterion).swapped())
    except jobs.RetryLater as refusal:  # Nothing would ever end that wait.
        raise jobs.PermanentError(
            f"The judge {contest.judge.name!r} asked to wait, so it cannot be instant. {refusal}"
        ) from None
    return combine(verdicts).as_json()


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
