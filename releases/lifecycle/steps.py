"""The changes of state that we make ourselves."""

from django.utils import timezone

from releases.lifecycle.record import changing, move
from releases.models import Submission
from releases.states import STOPPED, WORKING, State


def begin(submission: Submission, message: str, *, by: str = "") -> None:
    """Put a locked submission at the start, whatever became of it before."""
    submission.stopped_by = submission.promoted_at = submission.sent_at = None
    submission.confirmed_at = submission.percent = None
    submission.is_acknowledged, submission.resends = False, 0
    submission.wanted_action = submission.wanted_error = ""
    move(submission, State.BUILDING, message, by=by)


def promote(submission: Submission) -> bool:
    """For a locked submission whose every part is done. False if it was promoted before."""
    if submission.promoted_at:
        return False
    submission.promoted_at, submission.stopped_by = timezone.now(), None
    move(submission, State.SUBMITTING, "Every part is ready.")
    return True


def mark_uploaded(submission: Submission, store_build_id: str) -> None:
    """The store has the build, so from now on a person could send it to review without us."""
    with changing(submission) as latest:
        remember_build(latest, store_build_id)


def remember_build(submission: Submission, store_build_id: str) -> None:
    """For a locked submission whose present build the store has."""
    submission.store_build_id = store_build_id
    if submission.build_number not in submission.store_builds:
        submission.store_builds.append(submission.build_number)


def mark_sent(submission: Submission, store_submission_id: str = "") -> None:
    """Call it just before the write that submits. It raises Obsolete if a cancel came first."""
    with changing(submission) as latest:
        latest.sent_at, latest.store_submission_id = timezone.now(), store_submission_id
        # Apple's version has been read as ready for review, so any rejection from here on is new.
        latest.is_acknowledged = latest.is_ios


def resend(submission: Submission) -> None:
    """For a locked submission that was confirmed, and has turned out to be a draft after all."""
    submission.resends += 1
    move(submission, State.SUBMITTING, f"{submission.store} has dropped the submission.")


def stop(submission: Submission, state: State, why: str, job_id: int | None) -> None:
    """For a locked submission whose job gave up. The first cause stands."""
    if submission.state in WORKING:
        submission.stopped_by = job_id
        move(submission, state, why, attention=why)


def resume(submission: Submission, *, by: str = "") -> None:
    """The job that gave up is being tried again."""
    with changing(submission) as latest:
        if latest.state in STOPPED and latest.stopped_by:
            latest.stopped_by = None
            state = State.SUBMITTING if latest.promoted_at else State.BUILDING
            move(latest, state, "Trying again.", by=by)


def cancel(submission: Submission, *, by: str) -> None:
    """Take a locked submission from its jobs. If a store has a build, a reading has to agree.

    Our own state cannot decide that: a resubmit starts it afresh, and a console can overtake it.
    """
    submission.flow_id = submission.stopped_by = None
    if submission.store_builds:
        move(submission, State.CANCELLING, "Asked to cancel.", by=by)
    else:
        move(submission, State.CANCELLED, "Cancelled.", by=by)


def give_way(submission: Submission, version: str) -> None:
    """Take a locked submission that is going nowhere from its jobs, as a new version starts.

    If a store has a build, someone may have sent it from the console, so it is still read.
    """
    if not submission.store_builds:
        supersede(submission, version)
        return
    stop(submission, State.FAILED, f"It was not sent, as {version} was started.", None)
    submission.flow_id = submission.stopped_by = None
    submission.save()


def supersede(submission: Submission, version: str) -> None:
    """For a locked submission that had stopped or been sent back."""
    submission.flow_id = submission.stopped_by = None
    move(submission, State.SUPERSEDED, f"{version} has taken its place.")
