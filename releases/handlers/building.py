"""Makes a submission's artifact, checks it and stores it."""

import tempfile
from datetime import timedelta
from pathlib import Path

import jobs
from releases import conf
from releases.artifacts import command, identity, samples, storage
from releases.errors import BadInput, Obsolete
from releases.handlers.stage import ANDROID_BUILDS, IOS_BUILDS, stage, working_on
from releases.lifecycle import record
from releases.models import App, Submission
from releases.states import Platform

# A build's own timeout comes first. A failed command is not retried; a lost worker is.
TIMEOUT = timedelta(seconds=conf.LONGEST_BUILD, hours=1)


@stage(IOS_BUILDS, timeout=TIMEOUT, max_attempts=5)
def build_ios(submission_id: int) -> str | jobs.NothingToDo:
    return _build(submission_id)


@stage(ANDROID_BUILDS, timeout=TIMEOUT, max_attempts=5)
def build_android(submission_id: int) -> str | jobs.NothingToDo:
    return _build(submission_id)


STAGES = {Platform.IOS.value: build_ios, Platform.ANDROID.value: build_android}


def command_of(app: App, platform: Platform) -> conf.Build:
    """The row holds only a name. The command comes from settings."""
    name = app.ios_build if platform == Platform.IOS else app.android_build
    if build := conf.current().builds.get(name):
        return build
    raise BadInput(
        f'{platform}_build: RELEASES["BUILDS"] has no {name!r}. Add the command there, or give a '
        f"ready-made file with --{platform.suffix[1:]}."
    )


def _build(submission_id: int) -> str | jobs.NothingToDo:
    with working_on(submission_id) as submission:
        if submission.artifact_sha256 or submission.store_build_id:
            return jobs.NothingToDo(f"Build {submission.build_number} is already made.")
        app, platform = submission.app, Platform(submission.platform)
        record.update(submission, note=f"Building {submission.build_number}.")
        with tempfile.TemporaryDirectory(prefix="release-", ignore_cleanup_errors=True) as folder:
            output = Path(folder, f"{app.slug}{platform.suffix}")
            _make(submission, output)
            identity.check(
                output,
                platform,
                identifier=app.identifier(platform),
                version=submission.release.version,
                build_number=submission.build_number,
            )
            stored = storage.save(app, platform, output)
        try:
            record.update(submission, note="Built, and waiting for the other parts.", **stored)
        except Obsolete:
            storage.storage_of(app).delete(stored["artifact"])
            raise
        return f"Built {submission.build_number}, {stored['artifact_size']:,} bytes."


def _make(submission: Submission, output: Path) -> None:
    app, platform = submission.app, Platform(submission.platform)
    made = identity.Identity(
        app.identifier(platform), submission.release.version, submission.build_number
    )
    if app.rehearsal_id:
        jobs.current().log(f"A rehearsal runs no command. Writing a sample {output.name}.")
        samples.write(output, made)
        return
    values = {
        "app": app.slug,
        "platform": platform.value,
        "identifier": made.identifier,
        "version": made.version,
        "build_number": made.build_number,
        "output": str(output),
        "folder": str(output.parent),
        "root": str(app.root),
    }
    command.run(command_of(app, platform), values, output.parent)
    if not output.is_file():
        raise BadInput(
            f"The build succeeded but wrote no file to {output}. Have it write to the path in "
            "{output} or $RELEASE_OUTPUT."
        )
