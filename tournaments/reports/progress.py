"""Follows a tournament from outside, round by round."""

import time
from collections.abc import Callable

import jobs
from jobs.cli import printable
from jobs.models import Job
from tournaments.conf import QUEUE
from tournaments.errors import InputError
from tournaments.judges.registry import all_judges
from tournaments.models import Round, Tournament
from tournaments.reports.text import counted

POLL_SECONDS = 0.1
QUIET_SECONDS = 5  # Between lines about a round that is still open.


def queues(tournament: Tournament) -> list[str]:
    theirs = [judge.queue for judge in all_judges() if judge.name == tournament.judge]
    return list(dict.fromkeys([QUEUE, *theirs]))


def unserved(tournament: Tournament) -> str:
    """A warning if one of the tournament's queues has no worker, and otherwise nothing."""
    idle = [queue for queue in queues(tournament) if not jobs.has_worker(queue)]
    return f"No worker is listening to {' or '.join(idle)}." if idle else ""


def follow(tournament: Tournament, say: Callable[[str], None]) -> None:
    """Return once the tournament has stopped running."""
    shown, latest, quiet_until = 0, "", time.monotonic() + QUIET_SECONDS
    while True:
        state = Tournament.objects.filter(pk=tournament.pk).values_list("state", flat=True).first()
        if state is None:
            raise InputError(f"Tournament {tournament.pk} was deleted.")
        for round_ in tournament.rounds.filter(number__gt=shown):
            title = f"Round {round_.number} of {tournament.rounds_planned}"
            if round_.closed_at:
                done = counted(round_.size, "comparison")
                say(printable(f"{title}: {done}; {round_.leader[:60]} leads."))
                shown, quiet_until = round_.number, time.monotonic() + QUIET_SECONDS
            elif time.monotonic() > quiet_until:
                if (line := f"{title}: {_status(tournament, round_)}") != latest:
                    say(printable(latest := line))
                quiet_until = time.monotonic() + QUIET_SECONDS
        if state != Tournament.State.RUNNING:
            return
        time.sleep(POLL_SECONDS)


def _status(tournament: Tournament, round_: Round) -> str:
    pending = round_.comparisons.pending()
    done = f"{round_.size - pending.count():,} of {round_.size:,} done."
    theirs = Job.objects.filter(pk__in=pending.values("job_id"))
    trouble = theirs.exclude(error="").values_list("error", flat=True).first()
    retrying = trouble and f"Retrying after: {trouble[:200]}"
    return f"{done} {unserved(tournament) or retrying or ''}".rstrip()
