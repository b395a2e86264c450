import argparse
import contextlib
from collections.abc import Mapping, Sequence

from django.core.management.base import CommandError

import jobs
import jobs.cli
from releases.cli import display
from releases.cli.progress import Progress
from releases.handlers.stage import REAL_QUEUES, REHEARSAL
from releases.models import Release
from releases.states import STOPPED


class ReleasesCommand(jobs.cli.Command):
    """How the sub-commands wait, report and choose their exit status."""

    def conclude(
        self,
        options: argparse.Namespace,
        releases: Sequence[Release],
        refused: Mapping[str, str],
        *,
        after_job: int,
    ) -> None:
        """Watch the releases' jobs, report where they stand, and fail if anything has stopped."""
        ids = [release.pk for release in releases]
        if ids and not options.no_wait:
            self._watch(releases, after_job, has_own_workers=options.work)
        latest = list(Release.objects.filter(pk__in=ids).for_display())
        document = {"releases": list(map(display.document, latest))}
        self.report_with_refusals(document, display.status(latest) if latest else "", refused)
        if stopped := [str(release) for release in latest if release.state in STOPPED]:
            raise CommandError(f"Stopped: {', '.join(stopped)}.")

    def report_with_refusals(
        self, document: Mapping[str, object], text: str, refused: Mapping[str, str]
    ) -> None:
        listed = [{"app": app, "error": error} for app, error in refused.items()]
        if text or self.wants_json:
            self.report({**document, "refused": listed}, text)
        if refused:
            lines = [
                f"{app}: {line}" for app, error in refused.items() for line in error.split("\n")
            ]
            raise CommandError(jobs.cli.printable("\n".join(lines)))

    def _watch(self, releases: Sequence[Release], after_job: int, *, has_own_workers: bool) -> None:
        progress = Progress([release.pk for release in releases], self.say)
        is_real = any(release.app.rehearsal_id is None for release in releases)
        queues = REAL_QUEUES if is_real else [REHEARSAL]
        try:
            with jobs.workers(queues) if has_own_workers else contextlib.nullcontext():
                progress.wait(after_job=after_job, has_own_workers=has_own_workers)
        except KeyboardInterrupt:
            self.say("No longer watching. Nothing was cancelled; see `releases status`.")
