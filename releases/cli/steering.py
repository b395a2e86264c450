"""releases retry, resubmit, cancel, release, widen, pause, resume and complete."""

import argparse
import functools
from collections.abc import Callable

from django.core.management.base import CommandError

from jobs.cli import operator
from releases import fleet, steering
from releases.cli import arguments
from releases.cli.base import ReleasesCommand
from releases.cli.progress import newest_job_id
from releases.errors import BadInput, NotAllowed
from releases.models import App, Release
from releases.states import Action
from releases.versions import same_version

ABOUT = {
    Action.RELEASE: "Publish an approved iOS version that was held.",
    Action.WIDEN: "Raise the share of Android users in a staged rollout.",
    Action.PAUSE: "Pause a rollout.",
    Action.RESUME: "Resume a paused rollout.",
    Action.COMPLETE: "Release a rollout to everyone.",
}


class Steering(ReleasesCommand):
    def add_steering(self) -> None:
        retry = self._add("retry", self.retry, "Run the part that failed again.")
        retry.add_argument("--replace-rejected", action="store_true", help="as for start")
        resubmit = self._add("resubmit", self.resubmit, "Send a platform to review again.")
        resubmit.add_argument("--new-build", action="store_true", help="not only new text")
        arguments.add_source(resubmit)
        self._add("cancel", self.cancel, "Stop a release, and withdraw it from review.")
        for action, about in ABOUT.items():
            parser = self._add(action.value, functools.partial(self.steer, action), about)
            if action == Action.WIDEN:
                percent = arguments.explained(fleet.parse_percent)
                parser.add_argument("--to", type=percent, required=True, metavar="PERCENT")

    def retry(self, options: argparse.Namespace) -> None:
        self._apply(options, steering.retry, replace_rejected=options.replace_rejected)

    def resubmit(self, options: argparse.Namespace) -> None:
        source = arguments.source(options)
        is_new = options.new_build or source.files or source.build_number
        self._apply(options, steering.resubmit, build=source if is_new else None)

    def cancel(self, options: argparse.Namespace) -> None:
        self._apply(options, steering.cancel)

    def steer(self, action: Action, options: argparse.Namespace) -> None:
        self._apply(options, steering.steer, action=action, percent=getattr(options, "to", None))

    def _add(
        self, name: str, run: Callable[[argparse.Namespace], None], about: str
    ) -> argparse.ArgumentParser:
        parser = self.subcommand(name, run, help=about)
        arguments.add_apps(parser)
        parser.add_argument("--version", dest="release", metavar="VERSION", help="if two are open")
        arguments.add_waiting(parser)
        return parser

    def _apply(
        self, options: argparse.Namespace, verb: Callable[..., object], **how: object
    ) -> None:
        act = functools.partial(verb, platform=arguments.platform(options), by=operator(), **how)
        changed, refused, newest = [], {}, newest_job_id()
        for app in arguments.chosen_apps(options):
            try:
                changed.append(_first_that_allows(app, options.release, act))
            except BadInput as error:
                refused[app.slug] = str(error)
            except NotAllowed as error:
                if not options.all:  # With --all, an app that has nothing to do is no fault.
                    refused[app.slug] = str(error)
        if not changed and not refused:
            raise CommandError("No app has a release in a state for that. See `releases status`.")
        self.conclude(options, changed, refused, after_job=newest)


def _first_that_allows(app: App, version: str | None, act: Callable[[Release], object]) -> Release:
    """Act on one open release of the app: the newest whose state allows it."""
    refusals = []
    for release in app.releases.open().order_by("-pk"):
        if version is None or same_version(release.version, version):
            try:
                act(release)
            except NotAllowed as refusal:
                refusals.append(refusal)
            else:
                return release
    if refusals:
        raise refusals[0]
    raise NotAllowed(
        f"It has no open release of {version}." if version else "It has no open release."
    )
