"""What a person can ask of a release once it has started. Each may raise NotAllowed."""

from collections.abc import Collection

from django.db import transaction

import jobs
from jobs.models import Job
from releases import planning, starting
from releases.errors import NotAllowed
from releases.handlers import flow, following, reconciling
from releases.lifecycle import record, steps
from releases.models import Release, Submission
from releases.planning import Source
from releases.states import HALTED, STOPPED, WORKING, Action, Platform, State

CAN_RETRY = STOPPED
CAN_RESUBMIT = HALTED
CAN_CANCEL = WORKING | HALTED | {State.IN_REVIEW, State.APPROVED}
ONLY_ON: dict[str, tuple[Platform, str]] = {
    Action.RELEASE: (Platform.IOS, "Google Play's API cannot publish; use the Play Console."),
    Action.WIDEN: (Platform.ANDROID, "Apple widens a phased release by itself, day by day."),
}


@transaction.atomic
def retry(
    release: Release,
    platform: Platform | None = None,
    *,
    replace_rejected: bool = False,
    by: str = "",
) -> list[Submission]:
    """Run again what failed, with the text as it now stands. What succeeded is kept."""
    record.lock(release.app_id)
    reconciling.notice_broken_jobs(release.submissions.all())
    chosen = _choose(release, platform, CAN_RETRY, "retry")
    _require_place(release, chosen)
    if replace_rejected:
        Release.objects.filter(pk=release.pk).update(replace_rejected=True)
    parts = [
        planning.plan_text(release.app, Platform(one.platform), one.build_number) for one in chosen
    ]
    if all(map(_can_resume, chosen, parts)):
        for submission in chosen:
            steps.resume(submission, by=by)
        for flow_id in {one.flow_id for one in chosen if one.flow_id}:
            jobs.retry_flow(flow_id, by=by)
    else:
        starting.send_off(release, parts, {}, by=by, new_build=False)
    return chosen


def resubmit(
    release: Release, platform: Platform | None = None, *, build: Source | None, by: str = ""
) -> list[Submission]:
    """Send a platform that came back to review again, with its text as it now stands.

    `build` says where a new build comes from; None keeps the one that the store has.
    """
    app = release.app

    def plan() -> tuple[list[Submission], list[planning.Part]]:
        chosen = _choose(release, platform, CAN_RESUBMIT, "resubmit")
        _require_place(release, chosen)
        if build is None:
            numbers = [(Platform(one.platform), one.build_number) for one in chosen]
            return chosen, [planning.plan_text(app, *pair) for pair in numbers]
        app.refresh_from_db()
        if build.files:
            chosen = [one for one in chosen if one.platform in build.files]
        if not chosen:
            raise NotAllowed(f"{release}: that file is for a platform that has not come back.")
        platforms = [Platform(one.platform) for one in chosen]
        return chosen, planning.plan(app, release.version, platforms, build)

    # Planned twice: files are copied before the lock is taken, and the state may change meanwhile.
    with starting.stored_files(app, plan()[1]) as files, transaction.atomic():
        record.lock(app.pk)
        chosen, parts = plan()
        starting.send_off(release, parts, files, by=by, new_build=build is not None)
    return chosen


@transaction.atomic
def cancel(release: Release, platform: Platform | None = None, *, by: str = "") -> list[Submission]:
    """Stop its jobs, and take it out of review where the store's API can."""
    record.lock(release.app_id)
    chosen = _choose(release, platform, CAN_CANCEL, "cancel")
    left_behind = flow.stranded(release, chosen)
    for submission in chosen:
        steps.cancel(submission, by=by)
    if left_behind:
        flow.launch(release, left_behind)
    flow.cancel_unused(release)
    reconciling.read_now(release.submissions.filter(state=State.CANCELLING))
    return chosen


@transaction.atomic
def steer(
    release: Release,
    action: Action,
    platform: Platform | None = None,
    *,
    percent: float | None = None,
    by: str = "",
) -> list[Submission]:
    """Release an approved version, or widen, pause, resume or complete a rollout."""
    if action in ONLY_ON:
        only, why_not = ONLY_ON[action]
        if platform not in (None, only):
            raise NotAllowed(why_not)
        platform = only
    record.lock(release.app_id)
    chosen = _choose(release, platform, action.states, action)
    for submission in chosen:
        if action == Action.WIDEN and not (submission.percent or 0) < (percent or 0) <= 100:
            raise NotAllowed(
                f"{submission} is at {submission.percent:g}%. Give a higher percentage, up to 100."
            )
        record.update(submission, wanted_action=action, wanted_percent=percent, wanted_error="")
        extent = f" to {percent:g}%" if action == Action.WIDEN else ""
        record.tell(submission, f"Asked to {action}{extent}.", by=by)
        job = following.steer_ios if submission.is_ios else following.steer_android
        job.enqueue(release.app, submission.pk)
    return chosen


def _require_place(release: Release, chosen: Collection[Submission]) -> None:
    """Sending an earlier version again must not push a later one out."""
    starting.require_turn(release.app, [one.platform for one in chosen])
    for submission in chosen:
        if later := submission.successor():
            raise NotAllowed(f"{submission} has given way to {later.release.version}.")


def _can_resume(submission: Submission, part: planning.Part) -> bool:
    """Whether its flow can go on. New text, or a job that is gone, takes a new flow."""
    stopper = Job.objects.filter(pk=submission.stopped_by or 0, state="failed")
    return submission.text == part.text and stopper.exists()


def _choose(
    release: Release, platform: Platform | None, states: Collection[State], verb: str
) -> list[Submission]:
    """The release's submissions that are in these states. Raises NotAllowed if none is."""
    # Not `.all()`, which would hand back rows that were prefetched before the lock was taken.
    candidates = list(release.submissions.filter(**({"platform": platform} if platform else {})))
    if chosen := [one for one in candidates if one.state in states]:
        return chosen
    found = " and ".join(f"{one.get_platform_display()} is {one.state}" for one in candidates)
    raise NotAllowed(f"{release} has nothing to {verb}: {found or f'it is not on {platform}'}.")
