"""Takes a submission to Apple's review."""

import contextlib
from datetime import timedelta

import jobs
from releases import metadata
from releases.artifacts.storage import Artifact
from releases.handlers.stage import APP_STORE, load_own, stage, working_on
from releases.lifecycle import readings, record, steps
from releases.models import App, Submission
from releases.states import Reading
from releases.stores import connect
from releases.stores.apple import review, text, uploads, versions


def write_text(submission: Submission) -> str:
    """The App Store's part of `sync_metadata`, which alone creates the version."""
    store, release = connect.apple(submission.app), submission.release
    App.objects.filter(pk=release.app_id).update(apple_app_id=store.record.id)
    version, is_first = versions.prepare(
        store, release.version, submission.build_number, replace_rejected=release.replace_rejected
    )
    record.update(submission, store_version_id=version.id)
    wanted = submission.text
    if is_first and wanted and (trimmed := text.without_notes(wanted)) != wanted:
        record.tell(submission, "Release notes were skipped: Apple takes none on a first version.")
        wanted = trimmed
    wanted = text.with_release_type(wanted, version, release.manual_release)
    if version["appVersionState"] not in versions.EDITABLE:
        if left := [str(change) for change in text.differences(store, version, wanted, "")]:
            record.tell(submission, f"Not written, as Apple has the version: {'; '.join(left)}.")
        return "Apple already has this version."
    password = metadata.demo_password(submission.app) if wanted.get("has_password") else ""
    if written := text.sync(store, version, wanted, password):
        record.tell(submission, f"Wrote {'; '.join(written)}.")
    return "The App Store has the text."


@stage(APP_STORE, timeout=timedelta(hours=3))
def upload_ios(submission_id: int) -> str | jobs.NothingToDo:
    """Runs again after each wait, until Apple has processed the build."""
    with (
        working_on(submission_id) as submission,
        contextlib.closing(Artifact.of(submission)) as artifact,
    ):
        number = submission.build_number
        if submission.store_build_id:
            return jobs.NothingToDo(f"Apple already has build {number}.")
        store = connect.apple(submission.app)
        build = uploads.upload(store, artifact, submission.release.version, number)
        uploads.declare_encryption(store, build, submission.app.uses_non_exempt_encryption)
        steps.mark_uploaded(submission, build.id)
        record.update(submission, note="")
        record.tell(submission, f"Apple has processed build {number}.")
        return f"Build {number} is ready."


@stage(APP_STORE, max_attempts=8)
def submit_ios(submission_id: int) -> str | jobs.NothingToDo:
    """Done only once `apple_has_it`. Otherwise the next attempt sends the same draft again."""
    with working_on(submission_id) as submission:
        # Going on past a rejection or withdrawal of what we sent would undo someone's decision.
        if submission.sent_at and readings.confirm(submission, read(submission)):
            return jobs.NothingToDo("The earlier submit had arrived.")
        store, release = connect.apple(submission.app), submission.release
        draft = review.make_ready(
            store,
            release.version,
            submission.build_number,
            submission.store_build_id,
            phased=release.phased_release,
        )
        if draft is None:
            return "Apple already has this version and build."
        if submission.sent_at:
            caught = "Apple still has the submission as a draft, so it is being sent again."
            record.tell(submission, caught)
        steps.mark_sent(submission, draft.id)
        review.submit(store, draft)
        record.tell(submission, "Apple answered the submit with success. Reading it back.")
        return "Submitted."


@submit_ios.verify(every=timedelta(seconds=30), within=timedelta(minutes=5))
def apple_has_it(submission_id: int) -> bool:
    submission = load_own(submission_id)
    return readings.confirm(submission, read(submission))


def read(submission: Submission) -> Reading:
    """What Apple says of this submission now."""
    store = connect.apple(submission.app)
    return review.read(store, submission.release.version, submission.store_submission_id)
