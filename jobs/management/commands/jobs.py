"""`manage.py jobs`: run workers, enqueue, look and act."""

import getpass
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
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
from jobs.management import display, worker_options
from jobs.models import Job, Queue
from jobs.operate import controls, health, intake


class Command(cli.Command):
    help = "Run workers, enqueue jobs, see what they are doing and act on them."

    def add_subcommands(self) -> None:
        worker_options.add_to(self.subcommand("worker", worker_options.run, help="Run workers."))

        parser = self.subcommand(
            "enqueue", self.enqueue, help="Enqueue one job, or a file of them."
        )
        parser.add_argument("handler")
        given = parser.add_mutually_exclusive_group()
        given.add_argument(
            "arguments", nargs="?", metavar="JSON", help="""like '{"order_id": 7}'"""
        )
        given.add_argument("--file", type=Path, help="JSON Lines: one job's arguments on each line")
        parser.add_argument("--key")
        parser.add_argument("--priority", type=int)
        parser.add_argument("--delay", type=float, metavar="SECONDS")

        self.subcommand("status", self.status, help="Show queues, workers and schedules.")
        self.subcommand("health", self.health, help="Say what is wrong, and exit 1 if anything is.")
        parser = self.subcommand("show", self.show, help="Show a job, and why it is where it is.")
        parser.add_argument("id", type=int)

        retry = partial(self.act, jobs.retry, jobs.retry_flow, "retried")
        parser = self.subcommand("retry", retry, help="Retry failed or cancelled jobs.")
        parser.add_argument("--pace", default="", help="spread them out, like 10/s")
        _add_targets(parser)
        dismiss = partial(self.act, jobs.dismiss, _dismiss_flow, "dismissed")
        _add_targets(self.subcommand("dismiss", dismiss, help="Stop reporting failed jobs."))
        cancel = partial(self.act, jobs.cancel, jobs.cancel_flow, "cancelled")
        _add_targets(self.subcommand("cancel", cancel, help="Cancel unfinished jobs."))

        for name, text in [("pause", "Start no more jobs of"), ("resume", "Undo a pause of")]:
            parser = self.subcommand(
                name, getattr(self, name), help=f"{text} a queue or a handler."
            )
            parser.add_argument("queue", nargs="?", default="")
            parser.add_argument("--queue", dest="queue_option", default="", metavar="QUEUE")
            parser.add_argument("--handler", default="")
            parser.add_argument("--reason", default="")

        parser = self.subcommand("limit", self.limit, help="Override a queue's limits.")
        parser.add_argument("queue")
        for limit in LIMITS:
            parser.add_argument(f"--{limit.replace('_', '-')}", help='a value, or "none"')
        parser.add_argument("--clear", action="store_true", help="go back to the declared limits")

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
            text = f"Enqueued {_jobs(count)}."
            if handler.options.once_per is not None:
                text = f"The file comes to {_jobs(count)}, counting any that had its key already."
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

    def act(
        self,
        on_jobs: Callable[..., int],
        on_flow: Callable[..., int],
        done: str,
        options: Namespace,
    ) -> None:
        who = {"by": _operator(), "reason": options.reason}
        filters: dict[str, object] = {}
        if options.queue:
            controls.require_queue(options.queue)
            filters["queue"] = options.queue
        if options.handler:
            filters["handler__in"] = _names(options.handler)
        if bool(options.ids) + bool(options.flow) + bool(filters or options.all) != 1:
            raise CommandError("Give job ids, or --flow, or --queue, --handler or --all.")
        if pace := getattr(options, "pace", ""):
            if options.flow:
                raise CommandError("--pace cannot go with --flow. Limit the queue instead.")
            on_jobs = partial(on_jobs, pace=pace)
        if options.flow:
            count = on_flow(options.flow, **who)
        elif options.ids:
            count = on_jobs(options.ids, **who)
            if not count:
                raise CommandError(display.why_unchanged(options.ids[0], done))
        else:
            matches = Job.objects.filter(**filters)
            wanted = matches.unfinished() if done == "cancelled" else matches.filter(state="failed")
            count = on_jobs(wanted, **who)
        self.report({done: count}, f"{_jobs(count)} {done}.")

    def pause(self, options: Namespace) -> None:
        queue, handler = _subject(options)
        changed = jobs.pause(queue, handler=handler, reason=options.reason, by=_operator())
        text = "is paused" if changed else "was paused already"
        self.report({"paused": True, "changed": changed}, f"{queue or handler} {text}.")

    def resume(self, options: Namespace) -> None:
        queue, handler = _subject(options)
        changed = jobs.resume(queue, handler=handler, by=_operator())
        text = "is resumed" if changed else "was not paused"
        self.report({"paused": False, "changed": changed}, f"{queue or handler} {text}.")

    def limit(self, options: Namespace) -> None:
        given = {name: text for name in LIMITS if (text := getattr(options, name)) is not None}
        if bool(given) == options.clear:
            raise CommandError("Give one or more limits, or --clear.")
        if options.clear:
            jobs.clear_limits(options.queue, by=_operator())
        else:
            limits = {name: _limit(text) for name, text in given.items()}
            jobs.set_limits(options.queue, by=_operator(), **limits)
        policy = Queue.objects.get(name=options.queue).policy.as_json()
        self.report(policy, f"{options.queue}: {display.limits(policy) or 'no limits'}.")


def _add_targets(parser: ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", type=int, metavar="ID")
    parser.add_argument("--flow", type=int, metavar="ID", help="a whole flow")
    parser.add_argument("--queue", help="all that apply in this queue")
    parser.add_argument("--handler", help="all that apply of this handler")
    parser.add_argument("--all", action="store_true", help="all that apply")
    parser.add_argument("--reason", default="")


def _dismiss_flow(flow_id: int, **who: str) -> int:
    return jobs.dismiss(Job.objects.filter(flow_id=flow_id, state="failed"), **who)


def _jobs(count: int) -> str:
    return f"{count:,} {'job' if count == 1 else 'jobs'}"


def _names(handler: str) -> Sequence[str]:
    """With its former names. Jobs may outlive a handler that this code no longer has."""
    if handler not in registry.handlers and Job.objects.filter(handler=handler).exists():
        return [handler]
    return jobs.find_handler(handler).names


def _subject(options: Namespace) -> tuple[str, str]:
    """The queue and the handler. A bare name that is only a handler's means that handler."""
    if options.queue in registry.handlers and options.queue not in registry.queue_names():
        return options.queue_option, options.queue
    return options.queue or options.queue_option, options.handler


def _limit(text: str) -> Any:
    return None if text.lower() == "none" else int(text) if text.isdecimal() else text


def _operator() -> str:
    with suppress(KeyError, OSError):
        return f"{getpass.getuser()} (command line)"
    return "command line"
