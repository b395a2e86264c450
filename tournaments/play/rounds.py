"""Moves a running tournament on from whatever its rows say."""

import logging

import numpy as np
from django.db import transaction
from django.db.models.functions import Now

import jobs
from tournaments.formats import FORMATS, Length, Turn
from tournaments.models import Entrant, Round, Tournament
from tournaments.play import dispatch, lifecycle, rating, store

logger = logging.getLogger(__name__)


@transaction.atomic
def close(tournament_id: int, number: int, job_id: int) -> object:
    """The closing job's work. Only the job that the open round names may do it."""
    tournament = lifecycle.lock(tournament_id)
    if tournament is None or not tournament.is_running:
        return jobs.NothingToDo("The tournament is not running.")
    if not tournament.rounds.open().filter(number=number, closing_job_id=job_id).exists():
        return jobs.NothingToDo(f"Round {number} is closed, or another job is to close it.")
    tournament.rounds.filter(number=number).update(closing_job_id=None)
    return advance(tournament)


def advance(tournament: Tournament) -> str:
    """Do what is due next, and say what that was. The caller holds the tournament's lock."""
    current = tournament.rounds.last()
    if current and current.closed_at is None:
        if waiting := dispatch.outstanding(tournament, current):
            dispatch.close_after(tournament, current, waiting)
            return f"Round {current.number} waits for {len(waiting):,} comparisons."
        if not tournament.is_running:
            return tournament.reason

    field = rating.rate(tournament)
    number = current.number if current else 0
    is_complete = current is None or not current.comparisons.pending().exists()
    is_over = is_complete and number == tournament.rounds_planned
    goes_on = is_complete and not is_over and dispatch.affordable(tournament) != 0
    if current:
        leader = rating.publish(tournament, field, final=not goes_on)
        if is_complete and current.closed_at is None:
            name = Entrant.objects.values_list("name", flat=True).get(pk=leader)
            tournament.rounds.filter(pk=current.pk).update(closed_at=Now(), leader=name)
            logger.info("Round %d is closed.", number)
    if goes_on:
        _open(tournament, number + 1, field)
        return f"Round {number + 1} is open."
    lifecycle.finish(tournament, provisional=not is_over)
    return tournament.reason or "The tournament is finished."


def _open(tournament: Tournament, number: int, field: rating.Field) -> None:
    """Pair a round, and store it with its jobs. Comparisons past the budget get no job."""
    length = Length(tournament.rounds_planned, tournament.comparisons_planned)
    turn = Turn(number, length, tournament.seed, tournament.top)
    pairing = FORMATS[tournament.format].pair(field.standings, turn)

    # Judges favour a position, so a coin flip decides who is shown first.
    pairs = np.random.default_rng([tournament.seed, number, 1]).permuted(pairing.pairs, axis=1)
    rematches = field.standings.results.have_met(pairs[:, 0], pairs[:, 1]).tolist()
    lefts, rights = np.array(field.ids)[pairs].T.tolist()
    matches = list(map(store.Match, store.reserve_comparison_ids(len(pairs)), lefts, rights))

    byes = [field.ids[entrant] for entrant in pairing.byes]
    round_ = Round.objects.create(tournament=tournament, number=number, size=len(pairs), byes=byes)
    job_ids = dispatch.enqueue(tournament, matches[: dispatch.affordable(tournament)])
    store.add_comparisons(round_, matches, rematches, job_ids)
    dispatch.close_after(tournament, round_, job_ids)
