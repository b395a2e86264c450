"""releases start, status and reconcile."""

import argparse

from django.core.management.base import CommandError

from jobs.cli import operator, printable
from releases import fleet, starting
from releases.cli import arguments, display
from releases.cli.base import ReleasesCommand
from releases.cli.progress import newest_job_id
from releases.errors import BadInput, NotAllowed
from releases.handlers import reconciling
from releases.models import Release, Submission


class Shipping(ReleasesCommand):
    def add_shipping(self) -> None:
        start = self.subcommand("start", self.start, help="Take a version to review.")
        start.usage = "%(prog)s (APP [APP ...] | --all) VERSION [options]"
        arguments.add_apps(start)
        arguments.add_source(start)
        switch = argparse.BooleanOptionalAction
        start.add_argument("--manual-release", action=switch, help="iOS: hold it after approval")
        start.add_argument("--phased-release", action=switch, help="iOS: release over seven days")
        start.add_argument("--track", type=arguments.explained(arguments.parse_track))
        percent = arguments.explained(fleet.parse_percent)
        start.add_argument(
            "--rollout", type=percent, metavar="PERCENT", help="Android: begin there"
        )
        replace = "iOS: close an earlier, rejected version's submission and take its place"
        start.add_argument("--replace-rejected", action="store_true", help=replace)
        start.add_argument("--dry-run", action="store_true", help="check, and change nothing")
        start.add_argument("--version", dest="release", help=argparse.SUPPRESS)
        arguments.add_waiting(start)

        status = self.subcommand("status", self.status, help="Show our state beside each store's.")
        status.add_argument("apps", nargs="*", metavar="APP")
        status.add_argument("--history", action="store_true", help="earlier releases too")

        reconcile = self.subcommand("reconcile", self.reconcile, help="Read the stores now.")
        reconcile.add_argument("apps", nargs="*", metavar="APP")
        arguments.add_waiting(reconcile)

    def start(self, options: argparse.Namespace) -> None:
        request = _request(options)
        outcomes, refused, newest = {}, {}, newest_job_id()
        for app in arguments.chosen_apps(options):
            try:
                started = starting.start(app, request, by=operator(), dry_run=options.dry_run)
            except (BadInput, NotAllowed) as error:
                refused[app.slug] = str(error)
                self.say(f"{app} cannot start.")
                continue
            outcomes[app] = started
            if not started.parts:
                self.say(f"{started.release} was already started.")
            for warning in [line for part in started.parts for line in part.warnings]:
                self.say(printable(f"{app}: {warning}"))
        if options.dry_run:
            plans = [(app, started.parts) for app, started in outcomes.items()]
            document = {"plans": [display.plan_document(*plan) for plan in plans]}
            self.report_with_refusals(document, display.plan(plans), refused)
        else:
            releases = [one.release for one in outcomes.values() if one.release]
            self.conclude(options, releases, refused, after_job=newest)

    def status(self, options: argparse.Namespace) -> None:
        everything = Release.objects.all()
        if options.apps:
            everything = everything.filter(app__in=arguments.named_apps(options.apps))
        reconciling.notice_broken_jobs(Submission.objects.filter(release__in=everything))
        shown = everything if options.history else everything.current()
        releases = list(shown.for_display())
        text = display.status(releases) if releases else "No releases yet. Try `releases start`."
        self.report({"releases": list(map(display.document, releases))}, text)

    def reconcile(self, options: argparse.Namespace) -> None:
        releases = Release.objects.open()
        if options.apps:
            releases = releases.filter(app__in=arguments.named_apps(options.apps))
        chosen = list(releases.select_related("app"))
        submissions = Submission.objects.filter(release__in=chosen)
        reconciling.notice_broken_jobs(submissions)
        newest = newest_job_id()
        reads = reconciling.read_now(submissions)
        self.say(f"Reads enqueued: {len(reads)}.")
        self.conclude(options, chosen, {}, after_job=newest)


def _request(options: argparse.Namespace) -> starting.Request:
    if not options.release and len(options.apps) < (1 if options.all else 2):
        raise CommandError("Give the apps and then the version, as in `releases start acme 1.4.0`.")
    return starting.Request(
        options.release or options.apps.pop(),
        arguments.platform(options),
        arguments.source(options),
        manual_release=options.manual_release,
        phased_release=options.phased_release,
        track=options.track,
        rollout_percent=options.rollout,
        replace_rejected=options.replace_rejected,
    )
