import argparse
from pathlib import Path
from typing import Any

from django.core.management import CommandError

import jobs
from jobs import cli
from jobs.manifest import ManifestError
from webhooks import queues
from webhooks.commands.arguments import find_reconcilable, moment
from webhooks.commands.watch import Watch
from webhooks.models import ImportItem, Origin, Source
from webhooks.models.choices import REPAIRS
from webhooks.reconciling import backfills, imports, rounds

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
        rounds.reconcile(sources, everything=options.everything)
        self._finish(options, watch, {"sources": [source.slug for source in sources]})

    def backfill(self, options: argparse.Namespace) -> None:
        source = find_reconcilable(options.slug)
        watch = Watch([source], [Origin.BACKFILL])
        backfills.start(source, options.since, notify=options.notify)
        self._finish(options, watch, {"sources": [source.slug]})

    def import_subscribers(self, options: argparse.Namespace) -> None:
        source = find_reconcilable(options.slug)
        try:
            items = imports.read_file(source, options.file)
        except ManifestError as error:
            raise CommandError(f"{error} Nothing was imported.") from None
        watch = Watch([source], [Origin.IMPORT])
        queued = imports.start(source, items, notify=options.notify)
        self.say(f"{len(items)} in the file, {len(items) - queued} imported before.")
        document: dict[str, Any] = {"listed": len(items), "queued": queued}
        if options.wait:
            watch.wait(self.say)
            listed = {item.identifier for item in items}
            refused = source.imports.filter(state=ImportItem.State.REFUSED)
            document["refused"] = {i.identifier: i.error for i in refused if i.identifier in listed}
            watch.problems += [f"{key}: {error}" for key, error in document["refused"].items()]
        self._finish(options, watch, document)

    def _finish(self, options: argparse.Namespace, watch: Watch, document: dict[str, Any]) -> None:
        if not options.wait:
            has_worker = jobs.has_worker(queues.STORES)
            advice = "Admin shows the outcome." if has_worker else "Start `jobs worker` to run it."
            self.report(document, f"Queued. {advice}")
            return
        watch.wait(self.say)
        changes, problems = watch.changes(), watch.problems + watch.failures()
        text = "\n".join([f"Changes recorded: {changes}.", *problems[:50]])
        self.report(document | {"changes": changes, "problems": problems}, text)
        if problems:
            raise CommandError(f"Problems: {len(problems)}. Run it again once they are fixed.")
