import contextlib
import os
from argparse import Namespace
from pathlib import Path
from typing import Any

from django.core.management import CommandError

import jobs
import jobs.cli
import tournaments
from tournaments import conf
from tournaments.judges.registry import all_judges
from tournaments.management import options as arguments
from tournaments.models import Tournament
from tournaments.play import repair
from tournaments.reports import documents, export, progress, text


class Command(jobs.cli.Command):
    help = "Rank markets, or anything, by rounds of pairwise comparisons."

    def add_subcommands(self) -> None:
        add = self.subcommand
        arguments.add_run_options(add("run", self.run, help="play a tournament"))
        arguments.add_rank_options(add("rank", self.rank, help="rate recorded results"))
        add("judges", self.judges, help="list the judges")
        listing = add("list", self.list, help="list tournaments, newest first")
        listing.add_argument("--series")
        arguments.add_limit_option(listing)

        show = add("show", self.show, help="show a tournament and its standings")
        saving = add("export", self.export, help="write standings or comparisons as CSV or JSON")
        pause = add("pause", self.pause, help="ask the judge nothing more for now")
        cancel = add("cancel", self.cancel, help="give a tournament up, keeping its verdicts")
        resume = add("resume", self.resume, help="carry on after a pause, failure or cancellation")
        for parser in (show, saving, pause, cancel, resume):
            parser.add_argument("id", type=int)
        arguments.add_limit_option(show)
        saving.add_argument("--comparisons", action="store_true", help="in place of the standings")
        saving.add_argument("--output", "-o", type=Path, help="a .csv or .json file to write")
        resume.add_argument("--budget", type=int, metavar="CALLS", help="a new total")
        arguments.add_waiting_options(resume)
        add("reconcile", self.reconcile, help="rebuild lost jobs now")

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except (tournaments.InputError, repair.Unrepaired) as error:
            raise CommandError(jobs.cli.printable(str(error))) from None

    def run(self, options: Namespace) -> None:
        given = {name: getattr(options, name) for name in arguments.PLAN_OPTIONS}
        plan = tournaments.plan(
            options.files, **{name: value for name, value in given.items() if value is not None}
        )
        cost = documents.cost(plan)
        if options.dry_run:
            self.report(cost, text.cost(cost))
            return
        self.say(text.cost(cost))
        self._see_through(
            tournaments.start(plan, name=options.name, series=options.series), options
        )

    def rank(self, options: Namespace) -> None:
        from tournaments.reading.recorded import Columns
        from tournaments.reports.recorded import rank

        columns = Columns(
            options.left, options.right, options.winner, options.left_wins, options.right_wins
        )
        ranked = rank(
            options.files,
            columns,
            prior=not options.no_prior,
            baseline=options.baseline,
            decimal=options.decimal,
        )
        title = f"{text.counted(ranked['comparisons'], 'comparison')}."
        self.report(ranked, f"{title}\n{text.standings(ranked, _limit(options))}")

    def judges(self, options: Namespace) -> None:
        rows = [{"name": each.name, "description": each.description} for each in all_judges()]
        table = jobs.cli.table(["Judge", "Rule"], [list(row.values()) for row in rows])
        self.report({"judges": rows}, table)

    def list(self, options: Namespace) -> None:
        found = Tournament.objects.filter(**{"series": options.series} if options.series else {})
        rows = [documents.outline(each) for each in found[: _limit(options)]]
        columns = ["id", "name", "format", "judge", "state"]
        cells = [[str(row[name]) for name in columns] + [row["created_at"][:19]] for row in rows]
        table = jobs.cli.table([*map(str.capitalize, columns), "Created"], cells)
        self.report({"tournaments": rows}, table if rows else "No tournaments yet.")

    def show(self, options: Namespace) -> None:
        tournament = Tournament.objects.require(options.id)
        if tournament.is_running and (warning := progress.unserved(tournament)):
            self.say(warning)
        self._report(tournament, options)

    def export(self, options: Namespace) -> None:
        tournament, path = Tournament.objects.require(options.id), options.output
        as_json = options.json or (path and path.suffix.lower() == ".json")
        content = export.render(tournament, comparisons=options.comparisons, as_json=bool(as_json))
        if path is None:
            self.stdout.write(content.removeprefix("\ufeff"))
            return
        try:
            path.write_bytes(content.encode())
        except OSError as error:
            raise CommandError(f"{path} cannot be written: {error.strerror}.") from None
        self.report({"written": str(path)}, f"Wrote {path}.")

    def pause(self, options: Namespace) -> None:
        self._confirm(tournaments.pause(options.id, by=jobs.cli.operator()))

    def cancel(self, options: Namespace) -> None:
        self._confirm(tournaments.cancel(options.id, by=jobs.cli.operator()))

    def resume(self, options: Namespace) -> None:
        resumed = tournaments.resume(options.id, budget=options.budget, by=jobs.cli.operator())
        self._see_through(resumed, options)

    def reconcile(self, options: Namespace) -> None:
        repaired = repair.reconcile()
        self.report(
            {"repaired": repaired}, f"Repaired {text.counted(len(repaired), 'tournament')}."
        )

    def _see_through(self, tournament: Tournament, options: Namespace) -> None:
        """Follow it and report. Exits non-zero unless it is finished or still running."""
        pk = tournament.pk
        needs_workers = tournament.is_running and not options.work
        if needs_workers and (warning := progress.unserved(tournament)):
            self.say(
                f"{warning} Tournament {pk} is stored, and will be played once you start "
                "`jobs worker`. Next time, --work runs workers for you."
            )
        if note := progress.rate_note(tournament):
            self.say(note)
        if not options.no_wait:
            self._follow(tournament, work=options.work)
        report = self._report(tournament, options)
        if report["state"] not in (Tournament.State.FINISHED, Tournament.State.RUNNING):
            advice = f"Carry on with `tournaments resume {pk}`."
            raise CommandError(jobs.cli.printable(f"{report['reason']} {advice}"))

    def _follow(self, tournament: Tournament, *, work: bool) -> None:
        workers = _workers_for(tournament) if work else contextlib.nullcontext()
        try:
            with workers as pool:
                progress.follow(
                    tournament, self.say, lambda: pool is not None and pool.process.poll() is None
                )
        except progress.Unserved as warning:
            raise CommandError(
                f"{warning} Tournament {tournament.pk} is stored, and a worker will play it. "
                f"`tournaments show {tournament.pk}` gives its standings then."
            ) from None
        except KeyboardInterrupt:
            raise CommandError(
                f"No longer following tournament {tournament.pk}, which goes on wherever a worker "
                f"runs. `tournaments pause {tournament.pk}` holds it.",
                returncode=130,
            ) from None

    def _report(self, tournament: Tournament, options: Namespace) -> documents.Document:
        document = documents.report(tournament)
        self.report(document, text.report(document, _limit(options)))
        return document

    def _confirm(self, tournament: Tournament) -> None:
        self.report(
            documents.outline(tournament), f"Tournament {tournament.pk} is {tournament.state}."
        )


def _workers_for(tournament: Tournament) -> contextlib.AbstractContextManager[Any]:
    queues = progress.queues(tournament)
    # In Waybill's own project, this keeps the workers' log from repeating the progress.
    env = {"LOG_LEVEL": os.environ.get("LOG_LEVEL", "WARNING")}
    if conf.LLM_QUEUE in queues:  # Its calls wait on the network, so they need threads, not cores.
        threads = conf.current().llm_concurrency + 1
        return jobs.workers(queues, processes=1, threads=threads, env=env)
    return jobs.workers(queues, env=env)


def _limit(options: Namespace) -> int | None:
    return options.limit if options.limit > 0 else None
