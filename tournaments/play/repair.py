"""The reconciler: rebuilds a running tournament's jobs if they were cancelled or deleted."""

import logging

from django.db import transaction

import jobs
from jobs.models import Job, State
from tournaments.errors import InputError
from tournaments.models import Tournament
from tournaments.play import lifecycle

logger = logging.getLogger(__name__)


class Unrepaired(Exception):
    """Some tournaments could not be repaired, though all the others were. The next pass retries."""


def reconcile() -> list[int]:
    """The ids of the tournaments that needed it."""
    repaired, failures = [], []
    for tournament in Tournament.objects.filter(state=Tournament.State.RUNNING):
        with jobs.log_context(tournament_id=tournament.pk):
            try:
                if _repair(tournament):
                    repaired.append(tournament.pk)
            except Exception as error:
                logger.exception("Tournament %d could not be repaired.", tournament.pk)
                cause = jobs.scrub(f"{type(error).__name__}: {error}", 500)
                failures.append(f"Tournament {tournament.pk} could not be repaired. {cause}")
    if failures:
        raise Unrepaired("\n".join(failures))
    return repaired


@transaction.atomic
def _repair(seen: Tournament) -> bool:
    """Looks before it locks, so that a healthy tournament is never held up."""
    tournament = lifecycle.lock(seen.pk) if _has_lost_jobs(seen) else None
    if tournament is None or not tournament.is_running or not _has_lost_jobs(tournament):
        return False
    if failed := tournament.rounds.open().closing_jobs().filter(state=State.FAILED).first():
        lifecycle.stop(tournament, f"The round could not be closed. {failed.error}")
    else:
        _rebuild(tournament)
    return True


def _rebuild(tournament: Tournament) -> None:
    from tournaments.play import rounds

    try:
        with transaction.atomic():
            logger.warning("Tournament %d lost jobs. %s", tournament.pk, rounds.advance(tournament))
    except (InputError, jobs.UnknownHandler, jobs.InvalidArguments) as error:
        # Its judge or its `then` is gone or changed, which no later pass would cure.
        tournament.refresh_from_db()  # It may have been marked as finished before the rollback.
        lifecycle.stop(tournament, str(error))


def _has_lost_jobs(tournament: Tournament) -> bool:
    """Whether no job will close the open round, or a comparison's job is cancelled or gone."""
    round_ = tournament.rounds.open().first()
    live = Job.objects.unfinished()
    if round_ is None or not live.filter(pk=round_.closing_job_id or 0).exists():
        return True
    queued = round_.comparisons.pending().filter(job_id__isnull=False)
    expected = queued.jobs().exclude(state=State.CANCELLED)
    return queued.exclude(job_id__in=expected.values("pk")).exists()
