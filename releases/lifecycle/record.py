"""Writes a change down: under the lock, with its history, and with word to the host."""

import contextlib
import logging
from collections.abc import Iterator
from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Greatest
from django.utils import timezone

import jobs
from releases import conf
from releases.errors import Obsolete
from releases.models import App, Event, Submission
from releases.states import FOLLOWED, STOPPED, State, overall

logger = logging.getLogger(__name__)

DOUBTS_BEFORE_ACTING = 3
SETTLE = timedelta(minutes=2)


@contextlib.contextmanager
def changing(submission: Submission) -> Iterator[Submission]:
    """The latest row, locked, and saved on leaving.

    Raises Obsolete if the submission has passed to another flow since the caller loaded it.
    """
    with transaction.atomic():
        lock(submission.release.app_id)
        latest = Submission.objects.filter(pk=submission.pk, flow_id=submission.flow_id).first()
        if latest is None:
            raise Obsolete(f"{submission} was cancelled or started again.")
        latest.release = submission.release
        yield latest
        latest.save()


def update(submission: Submission, **fields: object) -> None:
    """Save facts that change no state. Raises Obsolete as `changing` does."""
    rows = Submission.objects.filter(pk=submission.pk, flow_id=submission.flow_id)
    with transaction.atomic():
        lock(submission.release.app_id)
        if not rows.update(**fields):
            raise Obsolete(f"{submission} was cancelled or started again.")
    vars(submission).update(fields)


def lock(app_id: int) -> None:
    """One lock covers all of an app's releases, as they share its build numbers and its stores."""
    list(App.objects.select_for_update(no_key=True).filter(pk=app_id).values("pk"))


def tell(submission: Submission, message: str, *, by: str = "") -> None:
    """Add a line to the history, unless a repeated job has just added it."""
    history = Event.objects.filter(release=submission.release_id, platform=submission.platform)
    if by or history.values_list("message", flat=True).last() != message:
        history.create(
            release=submission.release, platform=submission.platform, message=message, by=by
        )


def move(
    submission: Submission, state: State, message: str, *, attention: str = "", by: str = ""
) -> None:
    """Change a locked submission's state, with its history, its release and the host's handler."""
    previous = submission.state
    submission.state, submission.attention, submission.note = state, attention, ""
    submission.doubts, submission.read_error = 0, ""
    schedule_read(submission)
    submission.save()
    if state == previous:
        return
    release = submission.release
    release.events.create(platform=submission.platform, state=state, message=message, by=by)
    states = Submission.objects.filter(release=release).values_list("state", flat=True)
    release.state = overall(states)
    release.save(update_fields=["state"])
    if state in STOPPED and not submission.app.rehearsal_id:
        logger.error("%s has stopped: %s", submission, attention, extra={"release_id": release.pk})
    _announce(submission, previous)


def schedule_read(submission: Submission) -> None:
    """Set when the reconciler reads it next, sooner while a doubt or a withdrawal is open."""
    settings = conf.current()
    seconds = settings.apple_read_every if submission.is_ios else settings.play_read_every
    wait = timedelta(seconds=seconds)
    is_withdrawing = submission.state == State.CANCELLING and not submission.attention
    if is_withdrawing or 0 < submission.doubts < DOUBTS_BEFORE_ACTING:
        wait = min(wait, SETTLE)
    is_followed = submission.state in FOLLOWED
    submission.next_read_at = timezone.now() + wait * submission.app.pace if is_followed else None


def reserve_build_number(app: App, number: str) -> None:
    """Keep later releases above a number that is now in use."""
    if number.isdecimal():
        highest = Greatest(F("last_build_number"), int(number))
        App.objects.filter(pk=app.pk).update(last_build_number=highest)


def _announce(submission: Submission, previous: str) -> None:
    if (name := conf.current().on_change) and not submission.app.rehearsal_id:
        jobs.find_handler(name).enqueue(
            change={
                "release_id": submission.release_id,
                "app": submission.app.slug,
                "version": submission.release.version,
                "platform": submission.platform,
                "previous": previous,
                "state": submission.state,
                "release_state": submission.release.state,
                "attention": submission.attention,
            }
        )
