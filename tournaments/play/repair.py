"""The reconciler: rebuilds a running tournament's jobs if they were cancelled or deleted."""

import logging

from django.db import transaction

import jobs
from jobs.models import Job
from tournaments.errors import InputError
from tournaments.models import Tournament
from tournaments.play import lifecycle

logger = logging.getLogger(__name__)


def reconcile() -> list[int]:
    """The ids of the tournaments that needed it."""
    running = Tournament.objects.filter(state=Tournament.State.RUNNING)
    return [each.pk for each in running if _has_lost_jobs(each) and _repair(each.pk)]


def _has_lost_jobs(tournament: Tournament) -> bool:
    round_ = tournament.rounds.open().first()
    live = Job.objects.unfinished()
    if round_ is None or not live.filter(pk=round_.closing_job_id or 0).exists():
        return True
    queued = round_.comparisons.pending().filter(job_id__isnull=False)
    expected = Job.objects.filter(pk__in=queued.values("job_id")).exclude(state="cancelled")
    return queued.exclude(job_id__in=expected.values("pk")).exists()


@transaction.atomic
def _repair(tournament_id: int) -> bool:
    from tournaments.play import rounds

    tournament = lifecycle.lock(tournament_id)
    if tournament is None or not tournament.is_running or not _has_lost_jobs(tournament):
        return False
    closing = tournament.rounds.open().values("closing_job_id")
    with jobs.log_context(tournament_id=tournament_id):
        if failed := Job.objects.filter(pk__in=closing, state="failed").first():
            lifecycle.stop(tournament, f"The round could not be closed. {failed.error}")
            return True
        try:
            with transaction.atomic():
                logger.warning(
                    "Tournament %d lost jobs. %s", tournament_id, rounds.advance(tournament)
                )
        except (InputError, jobs.UnknownHandler) as error:
            # Its judge or its `then` is gone. The others must still be repaired.
            lifecycle.stop(tournament, str(error))
    return True
