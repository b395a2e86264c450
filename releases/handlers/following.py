"""After submission: reads the stores, and passes a person's requests on to them."""

import contextlib
from collections.abc import Iterator
from datetime import timedelta

from django.utils import timezone

import jobs
import jobs.http
from releases.errors import NeedsPerson, NotYet, Obsolete
from releases.handlers import app_store, flow, google_play
from releases.handlers.stage import APP_STORE, GOOGLE_PLAY, load, patiently, stage
from releases.lifecycle import readings, record
from releases.models import Submission
from releases.states import FOLLOWED, Action, Reading, State
from releases.stores import connect
from releases.stores.apple import review, rollout
from releases.stores.play import publish
from releases.stores.play.errors import EditLost


@stage(APP_STORE, max_attempts=3)
def follow_ios(submission_id: int) -> str | jobs.NothingToDo:
    return _follow(submission_id)


@stage(GOOGLE_PLAY, max_attempts=3)
def follow_android(submission_id: int) -> str | jobs.NothingToDo:
    return _follow(submission_id)


@stage(APP_STORE, priority=10)
def steer_ios(submission_id: int) -> str:
    with _steering(submission_id) as (submission, action):
        rollout.steer(connect.apple(submission.app), submission.release.version, action)
        return f"Asked Apple to {action}."


@stage(GOOGLE_PLAY, priority=10)
def steer_android(submission_id: int) -> str:
    with _steering(submission_id) as (submission, action):
        google_play.leave_open_edit_alone(submission, ask_every=timedelta(seconds=30))
        store, track = connect.play(submission.app), submission.release.track
        publish.steer(store, track, submission.build_number, action, submission.wanted_percent)
        return f"Asked Google Play to {action}."


@steer_ios.verify(every=timedelta(seconds=30), within=timedelta(minutes=10))
@steer_android.verify(every=timedelta(minutes=2), within=timedelta(minutes=10))
def store_has_done_it(submission_id: int) -> bool:
    submission = load(submission_id)
    if submission.wanted_action:
        readings.observe(submission, _read(submission))
        submission.refresh_from_db()
    return not submission.wanted_action


def _follow(submission_id: int) -> str | jobs.NothingToDo:
    """Read the store once. A store that cannot be read changes no state, and is reported."""
    submission, job = load(submission_id), jobs.current()
    if submission.state not in FOLLOWED:
        return jobs.NothingToDo(f"It is {submission.state}.")
    try:
        reading = _read(submission)
        if _must_withdraw(submission, reading):
            review.withdraw(connect.apple(submission.app), submission.release.version)
            reading = _read(submission)
    except NotYet as wait:
        record.update(submission, next_read_at=timezone.now() + wait.every * submission.app.pace)
        return jobs.NothingToDo(f"The read is put off. {wait}")
    except (jobs.PermanentError, jobs.http.Unavailable, EditLost) as error:
        if not isinstance(error, jobs.PermanentError) and job.attempt < job.max_attempts:
            raise
        problem = f"{submission.store} cannot be read. {error}"
        is_news = problem != submission.read_error
        record.schedule_read(submission)
        record.update(submission, read_error=problem, next_read_at=submission.next_read_at)
        if is_news:  # One failed job says it; one every few minutes would bury other news.
            raise
        return jobs.NothingToDo(problem)
    if readings.observe(submission, reading):
        flow.resend(submission)
    return f"{submission.store} says {reading.store_state}."


def _read(submission: Submission) -> Reading:
    return app_store.read(submission) if submission.is_ios else google_play.read(submission)


def _must_withdraw(submission: Submission, reading: Reading) -> bool:
    """Only Apple's API can. A build that someone else sent is left in review."""
    is_ours = reading.verdict == State.IN_REVIEW and reading.build_number in submission.store_builds
    return submission.is_ios and submission.state == State.CANCELLING and is_ours


@contextlib.contextmanager
def _steering(submission_id: int) -> Iterator[tuple[Submission, Action]]:
    """The job carries no request of its own, so a late retry cannot undo a newer one."""
    submission = load(submission_id)
    if not submission.wanted_action:
        raise Obsolete("The store has already done it.")
    action = Action(submission.wanted_action)
    try:
        if submission.state not in action.states:
            raise NeedsPerson(f"It is now {submission.state}.")
        with patiently(submission):
            yield submission, action
    except jobs.PermanentError as error:
        record.update(submission, wanted_error=f"Could not {action}. {error}")
        record.tell(submission, submission.wanted_error)
        raise
