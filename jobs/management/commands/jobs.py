"""`manage.py jobs`: run workers, enqueue, look and act."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

import jobs
from jobs import cli
from jobs.declare import registry
from jobs.declare.queues import LIMITS
from jobs.management import display, targets
from jobs.models import Job, Queue
from jobs.operate import health, intake
from jobs.values import counted


class Command(cli.Command):
    help = "Run workers, enqueue jobs, see what they are doing and act on them."

    def add_subcommands(self) -> None:
        add = self.subcommand("worker", self.worker, help="Run workers.", json=False).add_argument
        add("queues", nargs="*", metavar="QUEUE", help="default: all that are declared")
        add("--processes", type=int, metavar="N", help="worker processes")
        add("--threads", type=int, metavar="N", help="handlers at once, per queue and process")
        add("--max-memory", type=float, metavar="MB", help="a larger process is replaced")
        add("--grace", type=float, metavar="SECONDS", help="how long jobs may run on after SIGTERM")
        add("--burst", action="store_true", help="exit once nothing is due or running")
        add("--reload", action="store_true", help="restart when the code changes, for development")
        add("--until-stdin-closes", action="store_true", help=SUPPRESS)

        parser = self.subcommand("enqueue", self.enqueue, help="Enqueue a job, or a file of them.")
        parser.add_argument("handler", help="its name, like shop.handlers.send_receipt")
        given = parser.add_mutually_exclusive_group()
        given.add_argument("arguments", nargs="?", metavar="JSON", help='like {"order_id": 7}')
        given.add_argument("--file", type=Path, help="JSON Lines: one job's arguments on each line")
        parser.add_argument("--key", help="while a job holds this key, no other is added")
        parser.add_argument("--priority", type=int, metavar="N", help="higher runs first")
        parser.add_argument("--delay", type=float, metavar="SECONDS", help="wait before it runs")

        self.subcommand("status", self.status, help="Show queues, workers and schedules.")
        self.subcommand("health", self.health, help="Say what is wrong, and exit 1 if anything is.")
        parser = self.subcommand("show", self.show, help="Show a job, and why it is where it is.")
        parser.add_argument("id", type=int)

        for name, verb, text in [
            ("retry", targets.RETRY, "Retry failed or cancelled jobs."),
            ("dismiss", targets.DISMISS, "Stop reporting failed jobs."),
            ("cancel", targets.CANCEL, "Cancel unfinished jobs."),
        ]:
            targets.add_to(parser := self.action(name, partial(self.act, verb), text))
            if verb is targets.RETRY:
                parser.add_argument("--pace", default="", help="spread them out, like 10/s")

        for name, run, text in [
            ("pause", self.pause, "Start no more jobs of a queue or a handler."),
            ("resume", self.resume, "Undo a pause of a queue or a handler."),
        ]:
            subject = self.action(name, run, text).add_mutually_exclusive_group()
            subject.add_argument("name", nargs="?", metavar="QUEUE")
            subject.add_argument("--queue", default="")
            subject.add_argument("--handler", default="")

        parser = self.action("limit", self.limit, "Override a queue's limits.")
        parser.add_argument("queue")
        for limit in LIMITS:
            parser.add_argument(f"--{limit.replace('_', '-')}", help='a value, or "none"')
        parser.add_argument("--clear", action="store_true", help="go back to the declared limits")

    def action(self, name: str, run: cli.Run, text: str) -> ArgumentParser:
        """A sub-command that leaves a record."""
        parser = self.subcommand(name, run, help=text)
        parser.add_argument("--reason", default="", help="kept in admin's Activity, with your name")
        return parser

    def get_check_kwargs(self, options: Any) -> dict[Any, Any]:
        """Only a worker waits for the whole project's checks, which import every view."""
        return {} if options["run"] == self.worker else {"tags": ["jobs"]}

    def worker(self, options: Namespace) -> None:
        from jobs.management import serve

        serve.run(options)

    def enqueue(self, options: Namespace) -> None:
        handler = jobs.find_handler(options.handler)
        try:
            enqueuer = handler.using(
                key=options.key, priority=options.priority, run_after=options.delay
            )
        except ValueError as error:
            raise CommandError(error) from None
        if options.file:
            if options.key:
                raise CommandError("--key names one job, so it cannot go with --file.")
            ids = intake.enqueue_file(handler, enqueuer, options.file)
            count = len(set(ids))
            many = counted(count, "job")
            text = f"Enqueued {many}."
            if handler.options.once_per is not None:
                text = f"The file comes to {many}, counting any that had its key already."
            self.report({"count": count, "ids": ids}, text)
            return
        job = enqueuer.enqueue(**intake.parse(handler, options.arguments or "{}"))
        text = (
            f"Job {job.pk} already has that key." if job.is_duplicate else f"Enqueued job {job.pk}."
        )
        self.report({"id": job.pk, "is_duplicate": job.is_duplicate}, text)

    def status(self, options: Namespace) -> None:
        document = jobs.status()
        self.report(document, display.status(document))

    def health(self, options: Namespace) -> None:
        problems = health.examine()
        is_healthy = health.is_healthy(problems)
        lines = [f"{problem.severity}: {problem.message}" for problem in problems]
        document = {"healthy": is_healthy, "problems": [asdict(problem) for problem in problems]}
        self.report(document, cli.printable("\n".join(lines + ["Healthy."] * is_healthy)))
        if not is_healthy:
            raise CommandError("Not healthy.")

    def show(self, options: Namespace) -> None:
        job = Job.objects.filter(pk=options.id).first()
        if job is None:
            raise CommandError(f"There is no job {options.id}. It may have been pruned.")
        document = display.job_document(job)
        self.report(document, display.job(document))

    def act(self, verb: targets.Verb, options: Namespace) -> None:
        count = targets.act(verb, options, **_who(options))
        text = f"{counted(count, 'job')} {verb.done}."
        if (left := len(set(options.ids)) - count) > 0:
            text += f" It did not apply to the other {left:,}, and `jobs show ID` says why."
        self.report({verb.done: count}, text)

    def pause(self, options: Namespace) -> None:
        queue, handler = _subject(options)
        changed = jobs.pause(queue, handler=handler, **_who(options))
        text = "is paused" if changed else "was paused already"
        self.report({"paused": True, "changed": changed}, f"{queue or handler} {text}.")

    def resume(self, options: Namespace) -> None:
        queue, handler = _subject(options)
        changed = jobs.resume(queue, handler=handler, **_who(options))
        text = "is resumed" if changed else "was not paused"
        self.report({"paused": False, "changed": changed}, f"{queue or handler} {text}.")

    def limit(self, options: Namespace) -> None:
        given = {name: text for name in LIMITS if (text := getattr(options, name)) is not None}
        if bool(given) == options.clear:
            raise CommandError("Give one or more limits, or --clear.")
        if options.clear:
            jobs.clear_limits(options.queue, **_who(options))
        else:
            limits = {name: _limit(text) for name, text in given.items()}
            jobs.set_limits(options.queue, **limits, **_who(options))
        policy = Queue.objects.get(name=options.queue).policy.as_json()
        self.report(policy, f"{options.queue}: {display.limits(policy) or 'no limits'}.")


def _subject(options: Namespace) -> tuple[str, str]:
    """The queue and the handler. A bare name that is only a handler's means that handler."""
    if options.name in registry.handlers and options.name not in registry.queue_names():
        return "", options.name
    return options.name or options.queue, options.handler


def _limit(text: str) -> Any:
    with suppress(ValueError):
        return int(text)
    return None if text.lower() == "none" else text


def _who(options: Namespace) -> dict[str, str]:
    return {"by": cli.operator(), "reason": options.reason}
