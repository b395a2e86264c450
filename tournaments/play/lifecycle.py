"""Every change of a tournament's state.

ready   ──▶ running         by `resume`, if it was started with `hold`
running ──▶ finished        all rounds are closed, or the budget is spent (provisional)
running ──▶ stopped         a comparison, or the closing of a round, failed for good
running ──▶ paused
any but finished ──▶ cancelled
any ──▶ running             by `resume`; a finished one only if provisional, with a larger budget
"""

import logging

from django.db import transaction
from django.utils import timezone

import jobs
from jobs.models import State as JobState
from tournaments.errors import InputError
from tournaments.models import Comparison, Tournament
from tournaments.play import store

logger = logging.getLogger(__name__)

ACTOR = "tournaments"
State = Tournament.State


def lock(tournament_id: int) -> Tournament | None:
    """None if it was deleted. `fail_comparison`, `stop` and `finish` expect this lock held."""
    return Tournament.objects.locked().filter(pk=tournament_id).first()


@transaction.atomic
def pause(tournament: Tournament | int, *, by: str = "") -> Tournament:
    """Ask the judge nothing more. Calls under way finish, and their answers are kept."""
    locked = _lock_in(tournament, "paused", State.RUNNING)
    _change(locked, State.PAUSED, f"Paused by {by}." if by else "Paused.")
    _withdraw_waiting_jobs(locked)
    return locked


@transaction.atomic
def cancel(tournament: Tournament | int, *, by: str = "") -> Tournament:
    """Give the tournament up, interrupting calls under way. Its verdicts are kept."""
    locked = _lock_in(tournament, "cancelled", *(set(State) - {State.FINISHED, State.CANCELLED}))
    _change(locked, State.CANCELLED, f"Cancelled by {by}." if by else "Cancelled.")
    jobs.cancel(locked.rounds.open().closing_jobs(), by=ACTOR)
    jobs.cancel(locked.comparisons.pending().jobs(), by=ACTOR)
    return locked


@transaction.atomic
def resume(tournament: Tournament | int, *, budget: int | None = None, by: str = "") -> Tournament:
    """Carry on where it left off, with a new total `budget` if one is given.

    The open round's failed and void comparisons are tried again. No verdict is asked for twice.
    """
    from tournaments.play import rounds

    locked = _lock_in(tournament, "resumed", *(set(State) - {State.RUNNING}))
    if locked.state == State.FINISHED and not locked.provisional:
        raise InputError(f"Tournament {locked.pk} is finished, so it cannot be resumed.")
    if locked.state == State.FINISHED and (budget or 0) <= (locked.budget or 0):
        raise InputError(
            f"Tournament {locked.pk} has spent its budget of {locked.budget:,} calls. "
            "Resume it with a larger one."
        )
    if budget is not None and not 0 < budget < 2**63:
        raise InputError("The budget must be a number of calls, from 1 up.")
    locked.budget = budget or locked.budget
    locked.finished_at = locked.turned_away_at = None
    _change(locked, State.RUNNING, "")
    _revive_failures(locked, by or ACTOR)
    with jobs.log_context(tournament_id=locked.pk):
        rounds.advance(locked)
    return locked


@transaction.atomic
def record_failure(tournament_id: int, comparison_id: int, error: str) -> None:
    if tournament := lock(tournament_id):
        fail_comparison(tournament, comparison_id, error)


def fail_comparison(tournament: Tournament, comparison_id: int, error: str) -> None:
    """Void the comparison if the tournament allows one more, and otherwise stop the tournament."""
    allowed = tournament.voids_allowed
    is_void = allowed > 0 and tournament.comparisons.void().count() < allowed
    failed = Comparison.objects.pending().filter(pk=comparison_id)
    state = Comparison.State.VOID if is_void else Comparison.State.FAILED
    if failed.update(state=state, error=error) and not is_void and tournament.is_running:
        comparison = Comparison.objects.get(pk=comparison_id)
        past = f", past the {allowed:,} that may be void" if allowed else ""
        cause = " ".join(error.split())[:500]
        stop(tournament, f"{comparison} failed in round {comparison.round.number}{past}. {cause}")


def stop(tournament: Tournament, reason: str) -> None:
    """Hold the tournament after a failure, until someone resumes it."""
    _change(tournament, State.STOPPED, reason)
    _withdraw_waiting_jobs(tournament)


def finish(tournament: Tournament, *, provisional: bool) -> None:
    """End the tournament, compare it with its series' last full run, and enqueue its `then`."""
    tournament.provisional, tournament.finished_at = provisional, timezone.now()
    reason = f"The budget of {tournament.budget:,} calls is spent." if provisional else ""
    _change(tournament, State.FINISHED, reason)
    if tournament.series:
        runs = Tournament.objects.filter(series=tournament.series, provisional=False)
        if previous := runs.filter(pk__lt=tournament.pk).first():
            store.save_previous_ranks(tournament, previous)
    if tournament.then:
        jobs.find_handler(tournament.then).enqueue(tournament_id=tournament.pk)


def _lock_in(tournament: Tournament | int, verb: str, *states: str) -> Tournament:
    """Lock the tournament, which must be in one of these states."""
    locked = Tournament.objects.locked().require(tournament)
    if locked.state not in states:
        raise InputError(f"Tournament {locked.pk} is {locked.state}, so it cannot be {verb}.")
    return locked


def _change(tournament: Tournament, state: str, reason: str) -> None:
    tournament.state, tournament.reason = state, reason
    changing = ["state", "reason", "budget", "provisional", "finished_at", "turned_away_at"]
    tournament.save(update_fields=changing)
    logger.log(
        logging.ERROR if state == State.STOPPED else logging.INFO,
        "Tournament %d is %s. %s",
        tournament.pk,
        state,
        reason,
        extra={"tournament_id": tournament.pk},
    )


def _withdraw_waiting_jobs(tournament: Tournament) -> None:
    """Left in a rate-limited queue, they would use up turns only to find nothing to do."""
    jobs.cancel(tournament.comparisons.pending().jobs(), by=ACTOR, running=False)


def _revive_failures(tournament: Tournament, by: str) -> None:
    """Make the open round's failed and void comparisons pending again."""
    failures = tournament.comparisons.filter(round__closed_at=None).exclude(
        state__in=[Comparison.State.PENDING, Comparison.State.DECIDED]
    )
    failed_jobs = list(failures.jobs().filter(state=JobState.FAILED).values_list("pk", flat=True))
    # A job whose failure is not on record yet cannot be retried, so its comparison gets a new one.
    failures.exclude(job_id__in=failed_jobs).update(job_id=None)
    failures.update(state=Comparison.State.PENDING, error="")
    jobs.retry(tournament.comparisons.pending().jobs().filter(state=JobState.FAILED), by=by)
