"""The shape of a release.

    build_ios -----+                          +-> submit_ios
    build_android -+-> upload_ios -> promote -+
    sync_metadata -+                          +-> submit_android

The upload waits for all three, so that bad input on either platform stops both before it.
"""

import contextlib
from collections.abc import Iterator, Sequence

import jobs
import jobs.http
from releases.errors import Obsolete
from releases.handlers import app_store, building, google_play
from releases.handlers.stage import GENERAL, METADATA, load_own, own_jobs, stage, working_on
from releases.lifecycle import record, steps
from releases.models import Release, Submission
from releases.states import WORKING, State
from releases.stores import connect
from releases.stores.play import review


def launch(release: Release, submissions: Sequence[Submission]) -> None:
    """Enqueue the way to review for these submissions. The caller holds the app's lock."""
    app = release.app
    everyone = [*submissions, *stranded(release, submissions)]
    with _new_flow(release, everyone) as key:
        parts = [building.STAGES[one.platform].enqueue(app, one.pk, key=key) for one in everyone]
        parts.append(sync_metadata.enqueue(app, release.pk, key=key))
        uploads = [
            app_store.upload_ios.enqueue(app, one.pk, key=key, after=parts)
            for one in everyone
            if one.is_ios
        ]
        promote.enqueue(app, release.pk, key=key, after=uploads or parts)


def stranded(release: Release, leaving: Sequence[Submission]) -> list[Submission]:
    """Those that wait for a promote which will not come once the others have left its flow."""
    flows = [one.flow_id for one in leaving if one.flow_id]
    waiting = release.submissions.filter(flow_id__in=flows, state=State.BUILDING)
    return list(waiting.exclude(pk__in=[one.pk for one in leaving]))


def resend(submission: Submission) -> None:
    """Submit again what Apple had confirmed and then dropped. Nothing is built or uploaded."""
    with record.changing(submission) as latest:
        if latest.state == State.IN_REVIEW:
            steps.resend(latest)
            with _new_flow(latest.release, [latest]) as key:
                app_store.submit_ios.enqueue(latest.app, latest.pk, key=key)


def cancel_unused(release: Release) -> None:
    """Stop the release's flows that no submission is working in any more."""
    in_use = set(release.submissions.filter(state__in=WORKING).values_list("flow_id", flat=True))
    jobs.cancel(own_jobs().filter(flow_id__in=set(release.flow_ids) - in_use), by="releases")


@stage(METADATA)
def sync_metadata(release_id: int) -> str | jobs.NothingToDo:
    """Google Play's text goes in with the commit, so here its side only has to be reachable."""
    said = []
    for submission_id in _members(release_id):
        with contextlib.suppress(Obsolete), working_on(submission_id) as submission:
            said.append(_sync(submission))
    return " ".join(said) or jobs.NothingToDo("The release has moved on.")


@stage(GENERAL)
def promote(release_id: int) -> str | jobs.NothingToDo:
    """Enqueue each platform's submit, in the transaction that marks it as submitting."""
    promoted = []
    for submission_id in _members(release_id):
        with contextlib.suppress(Obsolete), record.changing(load_own(submission_id)) as latest:
            if steps.promote(latest):
                submit = app_store.submit_ios if latest.is_ios else google_play.submit_android
                key = f"{latest.release} (flow {latest.flow_id})"
                submit.enqueue(latest.app, latest.pk, key=key, after=[jobs.current().id])
                promoted.append(latest.store)
    if not promoted:
        return jobs.NothingToDo("The release has moved on.")
    return f"Submitting to {' and '.join(promoted)}."


def _sync(submission: Submission) -> str:
    job = jobs.current()
    try:
        if submission.is_ios:
            return app_store.write_text(submission)
        # A step, so that waiting for Apple does not use up Google's few reads.
        store, track = connect.play(submission.app), submission.release.track
        job.step("Google Play", review.check_access, store, track)
        return "Google Play accepts the credentials."
    except jobs.http.Unavailable as error:
        if job.attempt < job.max_attempts:
            raise
        # The job serves both platforms, and only here is it known whose store is down.
        raise jobs.PermanentError(f"{submission.store} could not be reached. {error}") from None


def _members(release_id: int) -> list[int]:
    """Android first, so that a fault there is found before anything is written to Apple."""
    members = Submission.objects.filter(release=release_id, flow_id=jobs.current().flow_id)
    return list(members.order_by("platform").values_list("pk", flat=True))


@contextlib.contextmanager
def _new_flow(release: Release, submissions: Sequence[Submission]) -> Iterator[str]:
    """Hands the submissions to a new flow, and gives the key for its jobs."""
    release.refresh_from_db(fields=["flow_ids"])
    key = f"{release} (release {release.pk}, run {len(release.flow_ids) + 1})"
    with jobs.flow("release", key=key) as flow:
        yield key
    for submission in submissions:
        submission.flow_id = flow.pk
        submission.save(update_fields=["flow_id"])
    cancel_unused(release)
    release.flow_ids.append(flow.pk)
    release.save(update_fields=["flow_ids"])
