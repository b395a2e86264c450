"""Commands that enqueue reads of a store, and can wait for them."""

import argparse
from collections.abc import Mapping
from pathlib import Path

from django.core.management import CommandError

import jobs
from jobs import cli
from jobs.manifest import ManifestError
from webhooks import queues
from webhooks.commands.arguments import find_reconcilable, moment
from webhooks.commands.watch import Watch
from webhooks.models import Origin, Source
from webhooks.models.choices import REPAIRS
from webhooks.reconciling import backfills, imports, rounds

Document = Mapping[str, object]

_WAIT_HELP = "Wait for the jobs and report what they did. Starts workers if none is running."


class ReconcilingCommands(cli.Command):
    def add_reconciling_commands(self) -> None:
        now = self.subcommand("reconcile", self.reconcile, help="Ask the stores what we missed.")
        now.add_argument("slugs", nargs="*", metavar="slug", help="By default, all.")
        now.add_argument("--everything", action="store_true", help="Recheck all, due or not.")

        back = self.subcommand("backfill", self.backfill, help="Read the store's older history.")
        back.add_argument("slug")
        back.add_argument("--since", type=moment, metavar="DATE", help="By default, all it has.")

        move = self.subcommand(
            "import-subscribers", self.import_subscribers, help="Look up existing subscribers."
        )
        move.add_argument("slug")
        move.add_argument("file", type=Path, help="Transaction ids or purchase tokens.")

        for parser in (back, move):
            parser.add_argument("--notify", action="store_true", help="Fire the host's handlers.")
        for parser in (now, back, move):
            parser.add_argument("--wait", action="store_true", help=_WAIT_HELP)

    def reconcile(self, options: argparse.Namespace) -> None:
        sources = [find_reconcilable(slug) for slug in options.slugs]
        if not (sources := sources or list(Source.objects.reconcilable())):
            raise CommandError("No source has credentials, so there is no store to ask.")
        watch = Watch(sources, REPAIRS)
        with watch.starting("reconcile"):
            watch.join(rounds.reconcile(sources, everything=options.everything))
        document = {"sources": [source.slug for source in sources]}
        if self._wait(options, watch, document):
            self._conclude(watch, document, watch.refused_rechecks())

    def backfill(self, options: argparse.Namespace) -> None:
        source = find_reconcilable(options.slug)
        watch = Watch([source], [Origin.BACKFILL])
        with watch.starting("backfill"):
            backfills.start(source, options.since, notify=options.notify)
        document = {"sources": [source.slug]}
        if self._wait(options, watch, document):
            self._conclude(watch, document, {})

    def import_subscribers(self, options: argparse.Namespace) -> None:
        source = find_reconcilable(options.slug)
        try:
            items = imports.read_file(source, options.file)
        except ManifestError as error:
            raise CommandError(f"{error} Nothing was imported.") from None
        watch = Watch([source], [Origin.IMPORT])
        with watch.starting("import"):
            queued = imports.start(source, items, notify=options.notify)
        self.say(f"{len(items)} in the file, {len(items) - queued} imported before.")
        document = {"listed": len(items), "queued": queued}
        if self._wait(options, watch, document):
            refused = imports.refusals(source, items)
            self._conclude(watch, {**document, "refused": refused}, refused)

    def _wait(self, options: argparse.Namespace, watch: Watch, document: Document) -> bool:
        """With --wait, True once the jobs have ended. Without, report that they are queued."""
        if options.wait:
            watch.wait(self.say)
            return True
        has_worker = jobs.has_worker(queues.STORES)
        advice = "Admin shows the outcome." if has_worker else "Start `jobs worker` to run it."
        self.report(document, f"Queued. {advice}")
        return False

    def _conclude(self, watch: Watch, document: Document, refused: Mapping[str, str]) -> None:
        changes = watch.changes()
        problems = [*watch.failures(), *(f"{key}: {error}" for key, error in refused.items())]
        text = "\n".join([f"Changes recorded: {changes}.", *problems[:50]])
        self.report({**document, "changes": changes, "problems": problems}, text)
        if problems:
            raise CommandError(f"Problems: {len(problems)}. Run it again once they are fixed.")
