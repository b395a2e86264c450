"""Looks after every open release, once a minute."""

import shutil
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

import jobs
from jobs.models import Job
from releases.artifacts.storage import storage_of
from releases.errors import Obsolete
from releases.handlers import following
from releases.handlers.stage import GENERAL, REHEARSAL, own_jobs
from releases.lifecycle import record, steps
from releases.models import Rehearsal, Release, Submission
from releases.states import CLOSED, STOPPED, WORKING, Platform, State

# A read sets the time of the next. This one applies only if its job is lost.
READ_AGAIN_AFTER = timedelta(hours=1)


@jobs.handler(name="releases.reconcile", queue=GENERAL, max_attempts=1)
def reconcile() -> str | jobs.NothingToDo:
    """It calls no store itself: each read is a job on that store's queue."""
    for rehearsal in Rehearsal.objects.filter(expires_at__lte=timezone.now()):
        remove_rehearsal(rehearsal)
    stopped = notice_broken_jobs(Submission.objects.all())
    reads = read_now(Submission.objects.filter(next_read_at__lte=timezone.now()))
    _delete_spent_artifacts()
    if not reads and not stopped:
        return jobs.NothingToDo("No release is due to be read.")
    return f"{len(reads)} reads enqueued, {stopped} submissions found stopped."


jobs.schedule(reconcile, every=60)


def read_now(submissions: QuerySet[Submission]) -> list[Job]:
    """Enqueue a read of the store for each of these that is with one."""
    followed = Submission.objects.with_app().followed().filter(pk__in=submissions.values("pk"))
    reads = []
    for submission in followed.defer("text"):
        follow = following.follow_ios if submission.is_ios else following.follow_android
        with transaction.atomic():
            later = timezone.now() + READ_AGAIN_AFTER
            Submission.objects.filter(pk=submission.pk).update(next_read_at=later)
            reads.append(follow.enqueue(submission.app, submission.pk))
    return reads


def read_soon(*, bundle_id: str = "", apple_app_id: str = "", version_id: str = "") -> int:
    """Apple says that it has news of an app. Returns how many jobs were enqueued or hurried."""
    hints = {
        "release__app__bundle_id": bundle_id,
        "release__app__apple_app_id": apple_app_id,
        "store_version_id": version_id,
    }
    matches = Q(*[hint for hint in hints.items() if hint[1]], _connector=Q.OR)
    if not matches:
        return 0
    submissions = Submission.objects.filter(matches, platform=Platform.IOS)
    flows = submissions.filter(state__in=WORKING).values("flow_id")
    waiting = Job.objects.unfinished().filter(flow_id__in=flows, handler__endswith="_ios")
    return len(read_now(submissions)) + jobs.run_now(waiting, by="App Store Connect")


def notice_broken_jobs(submissions: QuerySet[Submission]) -> int:
    """Stop submissions whose job ended with no chance to say so, as after a timeout or a crash."""
    working = Submission.objects.with_app().filter(
        pk__in=submissions.values("pk"), state__in=WORKING
    )
    flows = own_jobs().filter(flow_id__in=working.values("flow_id"))
    broken = flows.filter(state__in=["failed", "cancelled"])
    suspects = working.filter(
        Q(flow_id__in=broken.values("flow_id"))
        | ~Q(flow_id__in=flows.filter(finished_at=None).values("flow_id"))
    )
    return sum(map(_stop_if_broken, suspects))


def remove_rehearsal(rehearsal: Rehearsal) -> None:
    """Delete its apps and releases, and their jobs, so that no drill is left as a failure."""
    Rehearsal.objects.filter(pk=rehearsal.pk).update(expires_at=timezone.now())  # Stops its jobs.
    releases = Release.objects.filter(app__rehearsal=rehearsal)
    submission_ids = list(releases.values_list("submissions", flat=True))
    flow_ids = [one for ids in releases.values_list("flow_ids", flat=True) for one in ids]
    # Reads and requests are in no flow. They came later, which keeps the search to recent ids.
    first = min(Job.objects.filter(flow_id__in=flow_ids).values_list("pk", flat=True), default=0)
    own = Job.objects.filter(queue=REHEARSAL, pk__gte=first)
    own.filter(Q(flow_id__in=flow_ids) | Q(arguments__submission_id__in=submission_ids)).delete()
    rehearsal.delete()
    if Path(rehearsal.folder).name.startswith(Rehearsal.FOLDER_PREFIX):
        shutil.rmtree(rehearsal.folder, ignore_errors=True)


def _stop_if_broken(submission: Submission) -> bool:
    """Look again under the lock. One that waits for a sibling which has stopped is not broken."""
    try:
        with record.changing(submission) as latest:
            if latest.state not in WORKING:
                return False
            members = list(own_jobs().filter(flow_id=latest.flow_id).order_by("pk"))
            has_stopped_sibling = latest.release.submissions.filter(
                flow_id=latest.flow_id, state__in=STOPPED
            ).exists()
            if blamed := _blame(latest, members, has_stopped_sibling):
                steps.stop(latest, *_explain(latest, blamed), blamed.pk)
            elif all(job.is_finished for job in members) and not has_stopped_sibling:
                steps.stop(latest, State.FAILED, "Its jobs have gone. Retry the release.", None)
            return latest.state in STOPPED
    except Obsolete:
        return False


def _blame(submission: Submission, members: Iterable[Job], has_stopped_sibling: bool) -> Job | None:
    """The first job that broke. A job comes after those it waits for, so that is the cause."""
    for job in members:
        if job.state in ("failed", "cancelled"):
            owner = job.arguments.get("submission_id")
            if owner == submission.pk or (owner is None and not has_stopped_sibling):
                return job
            if submission.state == State.BUILDING:
                return None
    return None


def _explain(submission: Submission, job: Job) -> tuple[State, str]:
    """A submit that was never confirmed may have arrived, so it is not called a failure."""
    how = jobs.explain(job)
    if submission.sent_at:
        return State.NEEDS_PERSON, (
            f"It was sent, but {submission.store} never confirmed it and says "
            f"{submission.store_state or 'nothing'}. Submit it in the store's console, or "
            f"retry. {how}"
        )
    return State.FAILED, f"{job.handler}: {how}"


def _delete_spent_artifacts() -> None:
    for submission in Submission.objects.with_app().filter(state__in=CLOSED).exclude(artifact=""):
        storage_of(submission.app).delete(submission.artifact)
        Submission.objects.filter(pk=submission.pk, artifact=submission.artifact).update(
            artifact=""
        )
