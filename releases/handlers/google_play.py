"""Takes a submission to Google's review: bundle, text and track in one edit, committed once."""

import contextlib
from datetime import timedelta

import jobs
import jobs.http
from releases.artifacts.storage import Artifact
from releases.errors import NotYet
from releases.handlers.stage import GOOGLE_PLAY, load_own, stage, working_on
from releases.lifecycle import readings, record, steps
from releases.models import Submission
from releases.states import Platform, Reading, State
from releases.stores import connect
from releases.stores.play import publish, review, upload
from releases.stores.play.client import PlayApp
from releases.stores.play.edits import Edit
from releases.stores.play.errors import EditLost, MustSendByHand, ReviewRunning

EDITS_PER_ATTEMPT = 3


@stage(GOOGLE_PLAY, timeout=timedelta(hours=3))
def submit_android(submission_id: int) -> str:
    """Done only once `google_has_it`. The edit is a step, so a later run goes on in it."""
    with (
        working_on(submission_id) as submission,
        contextlib.closing(Artifact.of(submission)) as artifact,
    ):
        store, job = connect.play(submission.app), jobs.current()
        for _ in range(EDITS_PER_ATTEMPT):
            try:
                edit = Edit(store, job.step("edit", _open_edit, store, submission))
                return _fill_and_commit(edit, submission, artifact)
            except EditLost as error:
                # Our own commit may have ended it. A new edit is a copy of the app, and will tell.
                job.forget_steps()
                record.tell(submission, f"The edit has ended, so a new one is opened. {error}")
        raise jobs.http.Unavailable("Something else keeps changing this app in Google Play.")


@submit_android.verify(every=timedelta(minutes=2), within=timedelta(minutes=10))
def google_has_it(submission_id: int) -> bool:
    submission = load_own(submission_id)
    # This runs after every wait too, and Google allows few reads, so ask only once it may.
    return submission.sent_at is not None and readings.confirm(submission, read(submission))


def read(submission: Submission) -> Reading:
    """What Google says of this submission now. A published one costs an edit as well."""
    store, release = connect.play(submission.app), submission.release
    # A cancel is about every build that Google has had, not only the latest.
    is_cancelling = submission.state == State.CANCELLING
    codes = submission.store_builds if is_cancelling else [submission.build_number]
    reading = review.read(store, release.track, release.version, codes)
    if reading.verdict != State.LIVE:
        return reading
    leave_open_edit_alone(submission, ask_every=timedelta(minutes=10))
    return review.read_rollout(store, release.track, reading)


def leave_open_edit_alone(submission: Submission, *, ask_every: timedelta) -> None:
    """The queue lets one job run at a time, but a waiting job keeps its edit between runs."""
    others = Submission.objects.filter(
        release__app=submission.app,
        platform=Platform.ANDROID,
        state=State.SUBMITTING,
        is_acknowledged=False,
    ).exclude(pk=submission.pk)
    if other := others.first():
        raise NotYet(
            f"Waiting for the edit of {other.release.version}. If this is urgent, cancel that "
            "release or use the Play Console.",
            every=ask_every,
        )


def _open_edit(store: PlayApp, submission: Submission) -> str:
    # An edit that expired during a long wait could take its version code with it, so wait first.
    for other in review.summaries(store, submission.release.track):
        if other.state == "IN_REVIEW" and int(submission.build_number) not in other.version_codes:
            raise ReviewRunning
    return Edit.open(store).id


def _fill_and_commit(edit: Edit, submission: Submission, artifact: Artifact) -> str:
    release, code = submission.release, submission.build_number
    if artifact.sha256:  # Otherwise the bundle is one that a person sent from the Console.
        upload.upload(edit, artifact, code)
    steps.mark_uploaded(submission, code)
    wanted = (submission.text, release.track, release.version, code, release.rollout_percent)
    # Compared once for each edit: on a later run the edit already holds our uncommitted writes.
    changes = jobs.current().step(f"changes to {edit.id}", publish.differences, edit, *wanted)
    # A listing that differs after our commit is someone's edit, not a sign that it was lost.
    if "release" in changes or (changes and not submission.is_acknowledged):
        publish.write(edit, release.track, changes)
        _commit(edit, submission)
        languages = ", ".join(listing["language"] for listing in changes.get("listings", []))
        done = f"Committed bundle {code}, with {languages or 'no'} listing changes."
    else:
        edit.discard()
        steps.mark_sent(submission)
        done = "Google Play already has this bundle, text and release, so nothing was committed."
    record.update(submission, is_acknowledged=True, note="Reading it back.")
    record.tell(submission, done)
    return done


def _commit(edit: Edit, submission: Submission) -> None:
    """Leaves `sent_at` set unless Google surely did not take it."""
    sent_before = submission.sent_at
    steps.mark_sent(submission)
    try:
        try:
            edit.commit()
        except MustSendByHand:
            edit.commit(unsent=True)  # The next reading says so, and that calls for a person.
    except (NotYet, jobs.PermanentError):
        # Unlike a timeout or a 5xx, this is a plain no. An earlier commit may still have landed.
        record.update(submission, sent_at=sent_before)
        raise
