"""releases import, check and rehearse."""

import argparse
import contextlib
import dataclasses
import signal
import sys
import textwrap
import threading
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from django.core.management.base import CommandError

import jobs
from jobs.cli import printable, table
from jobs.manifest import ManifestError
from releases import fleet, probing, rehearsal
from releases.cli import arguments, display
from releases.cli.base import ReleasesCommand
from releases.cli.progress import Progress
from releases.standin import faults

COUNTS = ("app", "state", "apple_uploads", "apple_submissions", "play_commits")


class Preparing(ReleasesCommand):
    def add_preparing(self) -> None:
        load = self.subcommand("import", self.load, help="Add or update apps from CSV or JSON.")
        load.add_argument("file", type=Path, metavar="FILE")
        load.add_argument("--dry-run", action="store_true", help="check, and change nothing")

        check = self.subcommand("check", self.probe, help="Try each app's credentials and text.")
        check.add_argument("apps", nargs="*", metavar="APP", help="by default, every active app")

        rehearse = self.subcommand(
            "rehearse", self.rehearse, help="Release invented apps to a stand-in for both stores."
        )
        rehearse.formatter_class = argparse.RawDescriptionHelpFormatter
        rehearse.epilog = "faults:\n" + textwrap.indent(
            table(["Name", "What happens"], faults.FAULTS.items()), "  "
        )
        rehearse.add_argument("--apps", type=int, default=3, metavar="N")
        rehearse.add_argument(
            "--fault",
            action="append",
            default=[],
            type=arguments.explained(faults.parse),
            metavar="NAME[=RATE]",
            help="the rate is the share of apps that meet it; by default, all",
        )
        rehearse.add_argument("--seed", type=int, default=0, metavar="N", help="picks those apps")
        rehearse.add_argument("--timeout", type=float, metavar="SECONDS")

    def load(self, options: argparse.Namespace) -> None:
        try:
            imported = fleet.import_apps(options.file, dry_run=options.dry_run)
        except ManifestError as error:
            raise CommandError(printable(str(error))) from None
        document = dataclasses.asdict(imported)
        counts = ", ".join(f"{len(slugs)} {how}" for how, slugs in document.items())
        self.report(document, f"Apps: {counts}.{' Nothing was saved.' if options.dry_run else ''}")

    def probe(self, options: argparse.Namespace) -> None:
        apps = arguments.named_apps(options.apps) if options.apps else arguments.active_apps()
        probes = probing.probe(apps)
        checks = [dataclasses.asdict(one) | {"ok": not one.problem} for one in probes]
        rows = [[one.app, one.platform.store, one.problem or "ok"] for one in probes]
        self.report({"checks": checks}, table(["App", "Store", "Result"], rows))
        if failed := sum(bool(one.problem) for one in probes):
            raise CommandError(f"{failed} of {len(probes)} checks failed.")

    def rehearse(self, options: argparse.Namespace) -> None:
        if not 1 <= options.apps <= rehearsal.MAX_APPS:
            raise CommandError(f"--apps must be from 1 to {rehearsal.MAX_APPS:,}.")
        timeout = 300 + 3 * options.apps if options.timeout is None else options.timeout
        if not 0 < timeout <= 86400:
            raise CommandError("--timeout must be more than 0 seconds and at most a day.")
        began = time.monotonic()
        with (
            _exiting_on_sigterm(),
            rehearsal.rehearsing(lifetime=timedelta(seconds=timeout, minutes=30)) as stage,
            jobs.workers([rehearsal.QUEUE]),
        ):
            stage.start_many(options.apps, dict(options.fault), options.seed)
            release_ids = set(stage.submissions.values_list("release", flat=True))
            progress = Progress(release_ids, self.say)
            stage.wait(timeout, on_tick=progress.tick)
            progress.tick()
            outcomes = stage.outcomes()
        self._report_rehearsal(outcomes, time.monotonic() - began)

    def _report_rehearsal(self, outcomes: list[rehearsal.Outcome], seconds: float) -> None:
        counts = [{name: getattr(one, name) for name in COUNTS} for one in outcomes]
        headers = ["App", "State", "Apple uploads", "Apple submissions", "Play commits", "Faults"]
        rows = [
            [*row.values(), " ".join(one.faults)] for row, one in zip(counts, outcomes, strict=True)
        ]
        remarks = "\n".join(f"{one.app}: {one.attention}" for one in outcomes if one.attention)
        summary = (
            f"{display.tally(one.state for one in outcomes)}, in {seconds:.1f} s. "
            "The counts are the stand-in's own."
        )
        text = "\n\n".join(filter(None, [table(headers, rows), remarks, summary]))
        self.report({"apps": counts}, text)
        if defects := [f"{one.app}: {one.defect}" for one in outcomes if one.defect]:
            raise CommandError("\n".join(defects))


@contextlib.contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """So that a rehearsal which CI stops still removes its rows."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, before)
        yield
