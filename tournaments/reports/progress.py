"""Follows a tournament from outside, round by round."""

import time
from collections.abc import Callable

from django.db.models import Count, Q

import jobs
from jobs.cli import printable
from tournaments import conf
from tournaments.judges.registry import all_judges
from tournaments.models import Comparison, Round, Tournament
from tournaments.play.asking import BETWEEN_ORDERS
from tournaments.reports.text import counted

POLL_SECONDS = 0.1
QUIET_SECONDS = 5  # Between lines about a round that is still open.
PATIENCE_SECONDS = 18  # For a worker to appear.


class Unserved(Exception):
    """No worker came to one of the tournament's queues."""


def queues(tournament: Tournament) -> list[str]:
    """Those that need a worker: the one that closes rounds, and last the judge's."""
    theirs = [judge.queue for judge in all_judges() if judge.name == tournament.judge]
    return list(dict.fromkeys([conf.QUEUE, *theirs]))


def unserved(tournament: Tournament) -> str:
    """A warning if one of the tournament's queues has no worker, and otherwise nothing."""
    idle = [queue for queue in queues(tournament) if not jobs.has_worker(queue)]
    return f"No worker is listening to {' or '.join(idle)}." if idle else ""


def rate_note(tournament: Tournament) -> str:
    """The limit on the judge's queue as the workers will apply it, if it has one."""
    name = queues(tournament)[-1]
    rate = next((each["rate"] for each in jobs.status()["queues"] if each["name"] == name), None)
    note = f"The queue {name} allows calls at {rate}." if rate else ""
    if name == conf.LLM_QUEUE and rate != (wanted := conf.current().llm_rate):
        note += f" The setting says {wanted}; `migrate` applies it, unless the queue is overridden."
    return note.strip()


def counts(round_: Round) -> tuple[int, int]:
    """How many of its comparisons are done, and how many have been begun."""
    done = Q(state__in=[Comparison.State.DECIDED, Comparison.State.VOID])
    found = round_.comparisons.aggregate(
        done=Count("pk", filter=done), begun=Count("pk", filter=done | Q(calls__gt=0))
    )
    return found["done"], found["begun"]


def follow(
    tournament: Tournament, say: Callable[[str], None], has_own_workers: Callable[[], bool]
) -> None:
    """Return once the tournament has stopped running. Raises Unserved if nobody plays it."""
    shown, latest = 0, ""
    news_at = served_at = time.monotonic()
    while True:
        tournament = Tournament.objects.require(tournament)
        for round_ in tournament.rounds.filter(number__gt=shown):
            title, now = f"Round {round_.number} of {tournament.rounds_planned}", time.monotonic()
            if round_.closed_at:
                done = counted(round_.size, "comparison")
                say(printable(f"{title}: {done}; {round_.leader[:60]} leads."))
                shown, news_at, served_at = round_.number, now, now
            elif now > news_at + QUIET_SECONDS:
                warning = "" if has_own_workers() else unserved(tournament)
                news_at, served_at = now, served_at if warning else now
                if now > served_at + PATIENCE_SECONDS:
                    raise Unserved(warning)
                if (line := f"{title}: {_status(round_)} {warning}".rstrip()) != latest:
                    say(printable(latest := line))
        if not tournament.is_running:
            return
        time.sleep(POLL_SECONDS)


def _status(round_: Round) -> str:
    done, begun = counts(round_)
    status = f"{done:,} of {round_.size:,} done, {begun - done:,} begun."
    theirs = round_.comparisons.pending().jobs()
    if round_.tournament.turned_away_at:
        notes = theirs.exclude(note__in=["", BETWEEN_ORDERS]).values_list("note", flat=True)
        return f"{status} The judge asks to wait. {(notes.first() or '')[:200]}"
    trouble = theirs.exclude(error="").values_list("error", flat=True).first()
    return f"{status} Retrying after {trouble[:200]}" if trouble else status
