"""What all of a release's jobs share: their queues, their fence, and how they wait and stop."""

import contextlib
import functools
import random
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.timesince import timesince

import jobs
from jobs.models import Job
from releases.errors import NeedsPerson, NotYet, Obsolete
from releases.lifecycle import record, steps
from releases.models import App, Submission
from releases.models.app import REHEARSAL_PACE
from releases.states import STOPPED, WORKING, State

GENERAL = "releases"
IOS_BUILDS = "releases-ios"
ANDROID_BUILDS = "releases-android"
METADATA = "releases-metadata"
APP_STORE = "releases-app-store"
GOOGLE_PLAY = "releases-google-play"
REAL_QUEUES = (GENERAL, IOS_BUILDS, ANDROID_BUILDS, METADATA, APP_STORE, GOOGLE_PLAY)
REHEARSAL = "releases-rehearsal"

jobs.queue(GENERAL)
jobs.queue(IOS_BUILDS)
jobs.queue(ANDROID_BUILDS)
jobs.queue(METADATA)
jobs.queue(APP_STORE, group_concurrency=1)  # By bundle id.
jobs.queue(GOOGLE_PLAY, group_concurrency=1)  # By package: opening an edit ends the open one.
jobs.queue(REHEARSAL, group_concurrency=1, lease=10)

Work = Callable[[int], str | jobs.NothingToDo]
Check = Callable[[int], bool]


class Stage:
    """One kind of job, registered twice: for real apps, and with short waits for rehearsals.

    A rehearsal's jobs have a queue of their own, so its workers never take a real app's job.
    """

    def __init__(self, work: Work, queue: str, **options: Any) -> None:
        @functools.wraps(work)
        def unless_obsolete(*args: int, **kwargs: int) -> str | jobs.NothingToDo:
            try:
                return work(*args, **kwargs)
            except Obsolete as why:
                return jobs.NothingToDo(str(why))

        self.queue = queue
        self.real = jobs.handler(
            name=f"releases.{work.__name__}", queue=queue, backoff=_backoff, **options
        )(unless_obsolete)
        self.rehearsed = jobs.handler(
            name=f"releases.rehearsal.{work.__name__}",
            queue=REHEARSAL,
            backoff=functools.partial(_backoff, pace=REHEARSAL_PACE),
            **options,
        )(unless_obsolete)

    def verify(self, *, every: timedelta, within: timedelta) -> Callable[[Check], Check]:
        """As a handler's `verify`, for both registrations."""

        def register(check: Check) -> Check:
            def unless_obsolete(submission_id: int) -> bool:
                try:
                    return check(submission_id)
                except Obsolete:
                    return True  # Whoever took the submission over reads the store for itself.
                except NotYet as wait:
                    pause = wait.every * load(submission_id).app.pace
                    raise jobs.RetryLater(pause, reason=str(wait)) from None

            self.real.verify(every=every, within=within)(unless_obsolete)
            brisk = {"every": every * REHEARSAL_PACE, "within": within * REHEARSAL_PACE}
            self.rehearsed.verify(**brisk)(unless_obsolete)
            return check

        return register

    def enqueue(
        self, app: App, row_id: int, *, key: str | None = None, after: Sequence[Job | int] = ()
    ) -> Job:
        """The app decides between real and rehearsed, and the group on a store's queue."""
        group = {APP_STORE: app.bundle_id, GOOGLE_PLAY: app.package_name}.get(self.queue)
        if app.rehearsal_id:
            group = f"{app.rehearsal_id} {app.slug} {self.queue}"
        handler = self.rehearsed if app.rehearsal_id else self.real
        return handler.using(key=key, after=after, group=group).enqueue(row_id)


def stage(queue: str, **options: Any) -> Callable[[Work], Stage]:
    return lambda work: Stage(work, queue, **options)


def own_jobs() -> QuerySet[Job]:
    """Without the host's ON_CHANGE jobs, which join our flows."""
    return Job.objects.filter(queue__in=[*REAL_QUEUES, REHEARSAL])


def load(submission_id: int) -> Submission:
    """Raises Obsolete if nothing is left to work on."""
    submission = Submission.objects.with_app().filter(pk=submission_id).first()
    if submission is None:
        raise Obsolete("The release was deleted.")
    if rehearsal := submission.app.rehearsal:
        if rehearsal.is_over:
            raise Obsolete("The rehearsal is over.")
        if not submission.app.root.is_dir():
            raise jobs.RetryLater(1, reason="This rehearsal runs on another machine.")
    return submission


def load_own(submission_id: int) -> Submission:
    """The submission, if it still belongs to the running job's flow."""
    submission, job = load(submission_id), jobs.current()
    if submission.flow_id != job.flow_id or submission.state not in WORKING | STOPPED:
        raise Obsolete(f"{submission} has moved on.")
    if submission.stopped_by == job.id:
        steps.resume(submission)  # Someone retried the job itself, from the engine's admin.
    return submission


@contextlib.contextmanager
def working_on(submission_id: int) -> Iterator[Submission]:
    """Shows the job's waits and its failure on the submission."""
    submission = load_own(submission_id)
    try:
        with jobs.log_context(release_id=submission.release_id), patiently(submission):
            yield submission
    except jobs.PermanentError as error:
        state = State.NEEDS_PERSON if isinstance(error, NeedsPerson) else State.FAILED
        with record.changing(submission) as latest:
            steps.stop(latest, state, str(error), jobs.current().id)
        raise


@contextlib.contextmanager
def patiently(submission: Submission) -> Iterator[None]:
    """Turns NotYet into a wait that holds no worker and spends no attempt, up to its patience."""
    try:
        yield
    except NotYet as wait:
        job, reason = jobs.current(), str(wait)
        step = f"waiting since: {reason[:100]}"
        waited = timedelta(seconds=time.time() - job.step(step, time.time))
        if waited > wait.patience:
            job.forget_steps(step)
            raise NeedsPerson(
                f"No change after {timesince(timezone.now() - waited)}. Look in the store's "
                f"console, then retry. {reason}"
            ) from None
        if submission.note != reason:
            record.update(submission, note=reason)
        raise jobs.RetryLater(wait.every * submission.app.pace, reason=reason) from None


def _backoff(attempt: int, pace: float = 1) -> float:
    """Ten attempts outlast an outage of about an hour."""
    return min(10 * 2.0**attempt, 900) * random.uniform(0.75, 1) * pace
