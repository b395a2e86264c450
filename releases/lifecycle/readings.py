"""What a reading of a store does to a submission."""

from datetime import timedelta

from django.utils import timezone

from releases.lifecycle import steps
from releases.lifecycle.record import (
    DOUBTS_BEFORE_ACTING,
    changing,
    move,
    reserve_build_number,
    schedule_read,
    tell,
)
from releases.models import Submission
from releases.states import CLOSED, FOLLOWED, HALTED, WITH_STORE, Doubt, Reading, State

LONGEST_LAG = timedelta(hours=1)
MAX_RESENDS = 3


def confirm(submission: Submission, reading: Reading) -> bool:
    """Record a reading taken after a submit. True if it shows that the submit arrived."""
    with changing(submission) as latest:
        if latest.state != State.SUBMITTING:
            return True  # An earlier reading has settled it.
        latest.store_state = reading.store_state
        if _is_about_this_try(latest, reading):
            _accept(latest, reading)
            # It may have taken their place, which their own reading has to show.
            earlier = latest.rivals().followed().filter(pk__lt=latest.pk, state__in=HALTED)
            earlier.update(next_read_at=timezone.now())
            return True
        if latest.sent_at:
            latest.note = f"Sent, but the store still says {reading.store_state}."
        return False


def observe(submission: Submission, reading: Reading) -> bool:
    """Record the reconciler's reading. True if the submit was dropped and must be sent again."""
    with changing(submission) as latest:
        if latest.state not in FOLLOWED:
            return False
        latest.store_state, latest.read_error = reading.store_state, ""
        latest.doubts = latest.doubts + 1 if isinstance(reading.verdict, Doubt) else 0
        is_dropped = False
        if isinstance(reading.verdict, Doubt):
            is_dropped = latest.doubts >= DOUBTS_BEFORE_ACTING and _act_on_doubt(latest, reading)
        elif latest.state == State.CANCELLING:
            _finish_cancelling(latest, reading)
        elif latest.confirmed_at or _is_about_this_try(latest, reading):
            _accept(latest, reading)
        may_be_there = reading.verdict in WITH_STORE or reading.verdict == Doubt.UNCLEAR
        if latest.state in HALTED and not may_be_there and (later := latest.successor()):
            steps.supersede(latest, later.release.version)
        schedule_read(latest)
        return is_dropped


def _is_about_this_try(submission: Submission, reading: Reading) -> bool:
    """A rejection that was there before our submit arrived says nothing about that submit."""
    if not submission.store_build_id or reading.build_number != submission.build_number:
        return False
    if reading.verdict in WITH_STORE:
        return True
    return submission.is_acknowledged and isinstance(reading.verdict, State)


def _accept(submission: Submission, reading: Reading) -> None:
    """Take the store's word for the state, the build and what was last asked of it."""
    assert isinstance(reading.verdict, State)
    if reading.verdict in WITH_STORE and reading.build_number not in ("", submission.build_number):
        _adopt_build(submission, reading)
    submission.confirmed_at, submission.percent = timezone.now(), reading.percent
    submission.stopped_by = None
    if is_done := reading.satisfies(submission.wanted_action, submission.wanted_percent):
        tell(submission, f"{submission.store} confirmed the request to {submission.wanted_action}.")
    if is_done or reading.verdict in CLOSED:
        submission.wanted_action, submission.wanted_error = "", ""
    message = f"{submission.store} says {reading.store_state}."
    move(submission, reading.verdict, message, attention=reading.attention)


def _adopt_build(submission: Submission, reading: Reading) -> None:
    if reading.build_number not in submission.store_builds:
        tell(submission, f"Someone sent build {reading.build_number} from the store's console.")
    submission.build_number = reading.build_number
    submission.artifact_sha256 = ""  # Our file is not the one in the store.
    steps.remember_build(submission, reading.build_id)
    reserve_build_number(submission.app, reading.build_number)


def _act_on_doubt(submission: Submission, reading: Reading) -> bool:
    """For a doubt that has outlasted a store's lag. True if the submit must be sent again."""
    said = f"{submission.store} says {reading.store_state}"
    if reading.verdict == Doubt.UNCLEAR:
        if submission.state in WITH_STORE | {State.CANCELLING}:
            why = f"{said}, which is not a state that Waybill knows. Look in the store's console."
            move(submission, State.NEEDS_PERSON, why, attention=why)
    elif submission.state == State.CANCELLING:
        if not _may_yet_appear(submission):
            move(submission, State.CANCELLED, f"{said}, so there is nothing to withdraw.")
    elif submission.state in WITH_STORE:
        if reading.verdict == Doubt.ABSENT:
            why = "It was taken out of review in the store's console. Resubmit or cancel."
            move(submission, State.WITHDRAWN, f"{said}.", attention=why)
        elif submission.resends < MAX_RESENDS:
            return True
        else:
            why = "Apple keeps dropping the submission. Submit it in App Store Connect."
            move(submission, State.NEEDS_PERSON, why, attention=why)
    return False


def _may_yet_appear(submission: Submission) -> bool:
    """Google does not say how long a commit takes to show in its list."""
    if submission.is_ios or submission.confirmed_at or not submission.sent_at:
        return False
    return timezone.now() - submission.sent_at < LONGEST_LAG * submission.app.pace


def _finish_cancelling(submission: Submission, reading: Reading) -> None:
    """Cancelled, once no build of ours is on its way to users."""
    if reading.build_number not in submission.store_builds or reading.verdict not in WITH_STORE:
        if not _may_yet_appear(submission):
            submission.confirmed_at = timezone.now()
            move(submission, State.CANCELLED, f"{submission.store} says {reading.store_state}.")
    elif reading.verdict in (State.IN_REVIEW, State.APPROVED):
        submission.confirmed_at = timezone.now()
        if not submission.is_ios or reading.verdict == State.APPROVED:
            submission.attention = (
                f"{submission.store} has no API to withdraw it now. Remove it in the store's "
                "console, or it will be published."
            )
    else:
        tell(submission, "Too late to cancel: it is published.")
        _accept(submission, reading)
