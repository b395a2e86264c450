"""Starts a version of an app on its way to review, once."""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import Q

from releases import planning
from releases.artifacts import storage
from releases.errors import BadInput, NotAllowed
from releases.handlers import flow
from releases.lifecycle import record, steps
from releases.models import App, Release, Submission
from releases.planning import Part, Source
from releases.states import CLOSED, HALTED, WORKING, Platform, State
from releases.versions import same_version


@dataclass(frozen=True, slots=True)
class Request:
    """What to release. None takes the app's own setting."""

    version: str
    platform: Platform | None = None
    source: Source = field(default_factory=Source)
    manual_release: bool | None = None
    phased_release: bool | None = None
    track: str | None = None
    rollout_percent: float | None = None
    replace_rejected: bool = False

    def option(self, name: str, app: App) -> object:
        value = getattr(self, name)
        return getattr(app, name) if value is None else value


@dataclass(frozen=True, slots=True)
class Started:
    release: Release | None  # None only in a dry run.
    parts: list[Part]  # Empty if this version had been started before.


def start(app: App, request: Request, *, by: str = "", dry_run: bool = False) -> Started:
    """Raises BadInput or NotAllowed, having changed nothing, if this app cannot start."""
    started = _prepare(app, request)
    if dry_run or not started.parts:
        return started
    with stored_files(app, started.parts) as files, transaction.atomic():
        record.lock(app.pk)
        number = app.last_build_number
        app.refresh_from_db(fields=["last_build_number"])
        if number != app.last_build_number or app.releases.open().exists():
            started = _prepare(app, request)  # Another start may have come between.
        if not started.parts:
            return started
        release = _open_release(app, request, started)
        _supersede_earlier(release, [part.platform for part in started.parts])
        send_off(release, started.parts, files, by=by, new_build=True)
    return Started(release, started.parts)


def send_off(
    release: Release,
    parts: Sequence[Part],
    files: dict[Platform, storage.Stored],
    *,
    by: str,
    new_build: bool,
) -> None:
    """Begin these parts afresh in a new flow, taking their files. The caller holds the lock."""
    submissions = []
    for part in parts:
        submission = release.submissions.filter(platform=part.platform).first()
        submission = submission or Submission(release=release, platform=part.platform, state="")
        if new_build:
            _replace_build(submission, files.pop(part.platform, {}))
        submission.build_number, submission.text = part.build_number, part.text
        record.reserve_build_number(release.app, part.build_number)
        origin = f", from {part.file.name}" if part.file else ""
        steps.begin(submission, f"Started with build {part.build_number}{origin}.", by=by)
        for warning in part.warnings:
            record.tell(submission, warning)
        submissions.append(submission)
    flow.launch(release, submissions)


@contextlib.contextmanager
def stored_files(app: App, parts: Sequence[Part]) -> Iterator[dict[Platform, storage.Stored]]:
    """Ready-made files, copied outside any transaction. Those not taken are deleted again."""
    saved: dict[Platform, storage.Stored] = {}
    untaken = saved
    try:
        for part in parts:
            if part.file:
                saved[part.platform] = storage.save(app, part.platform, part.file)
        offered = dict(saved)
        yield offered
        untaken = offered
    finally:
        for stored in untaken.values():
            storage.storage_of(app).delete(stored["artifact"])


def require_turn(app: App, platforms: Collection[str]) -> None:
    """One version at a time goes to a store. Two would fight over its one editable version."""
    others = Submission.objects.with_app().filter(release__app=app, platform__in=platforms)
    busy = others.filter(Q(state__in=WORKING) | Q(state=State.CANCELLING, platform=Platform.IOS))
    if other := busy.exclude(pk__in=others.stalled()).first():
        raise NotAllowed(f"{other} is still {other.state}. Wait for it, or cancel it.")


def _prepare(app: App, request: Request) -> Started:
    """The parts of this version that are yet to start, and its open release if it has one."""
    wanted = [one for one in app.platforms if request.platform in (None, one)]
    if not wanted:
        raise BadInput(f"{app} is not on {request.platform or 'any platform'}.")
    history = Submission.objects.with_app().filter(release__app=app).defer("text")
    same = [one for one in history if same_version(one.release.version, request.version)]
    done = [one for one in same if one.platform in wanted and _counts(one, request)]
    platforms = [one for one in wanted if one not in {started.platform for started in done}]
    if not platforms:
        return Started(done[-1].release, [])
    require_turn(app, platforms)
    release = next((one.release for one in same if one.release.state not in CLOSED), None)
    parts = planning.plan(app, request.version, platforms, request.source)
    for part in parts:
        if part.platform == Platform.ANDROID and request.option("manual_release", app):
            part.warnings.append(
                "Manual release holds only iOS. Google publishes on approval, unless managed "
                "publishing is on in the Play Console."
            )
    return Started(release, parts)


def _counts(submission: Submission, request: Request) -> bool:
    """Whether an earlier submission of this version makes a new one needless."""
    if submission.state == State.LIVE and not submission.is_ios:
        return submission.release.track == request.option("track", submission.app)
    return submission.state not in (State.CANCELLED, State.SUPERSEDED)


def _open_release(app: App, request: Request, started: Started) -> Release:
    """A platform that joins an open release sets only its own options."""
    release = started.release or Release(app=app, version=request.version)
    options = {
        Platform.IOS: ("manual_release", "phased_release", "replace_rejected"),
        Platform.ANDROID: ("track", "rollout_percent"),
    }
    for part in started.parts:
        for name in options[part.platform]:
            setattr(release, name, request.option(name, app))
    release.save()
    return release


def _supersede_earlier(release: Release, platforms: Collection[Platform]) -> None:
    """Close what was going nowhere. Where a store has a build, a later reading closes it."""
    rows = Submission.objects.with_app().filter(release__app=release.app, platform__in=platforms)
    for earlier in rows.filter(Q(state__in=HALTED) | Q(pk__in=rows.stalled())):
        steps.give_way(earlier, release.version)
        flow.cancel_unused(earlier.release)


def _replace_build(submission: Submission, stored: Mapping[str, object]) -> None:
    """Forget the old artifact and take the ready-made one. With none, a job will build it."""
    if old := submission.artifact:
        transaction.on_commit(lambda: storage.storage_of(submission.app).delete(old), robust=True)
    submission.artifact = submission.artifact_sha256 = submission.store_build_id = ""
    submission.artifact_size = 0
    vars(submission).update(stored)
