"""`jobs retry`, `cancel` and `dismiss`: from the command line to the jobs that it means."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from django.core.management.base import CommandError

import jobs
from jobs.declare import registry
from jobs.models import Job, State
from jobs.operate import actions, controls
from jobs.states import UNFINISHED


@dataclass(frozen=True)
class Verb:
    done: str
    on_jobs: Callable[..., int]
    on_flow: Callable[..., int]
    # The states that --queue, --handler and --all reach.
    states: Sequence[State]


RETRY = Verb("retried", actions.retry, actions.retry_flow, [State.FAILED])
DISMISS = Verb("dismissed", actions.dismiss, actions.dismiss_flow, [State.FAILED])
CANCEL = Verb("cancelled", actions.cancel, actions.cancel_flow, UNFINISHED)


def add_to(parser: ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", type=int, metavar="ID")
    parser.add_argument("--flow", type=int, metavar="ID", help="a whole flow")
    parser.add_argument("--queue", help="all that apply in this queue")
    parser.add_argument("--handler", help="all that apply of this handler")
    parser.add_argument("--all", action="store_true", help="all that apply")


def act(verb: Verb, options: Namespace, **who: str) -> int:
    """Returns how many jobs changed."""
    # An empty name, as from an unset shell variable, is refused below. It never means "all".
    is_filtered = options.queue is not None or options.handler is not None or options.all
    if bool(options.ids) + (options.flow is not None) + is_filtered != 1:
        raise CommandError("Give job ids, or --flow, or --queue, --handler or --all.")
    pace = {"pace": options.pace} if getattr(options, "pace", "") else {}
    if options.flow is not None:
        if pace:
            raise CommandError("--pace cannot go with --flow. Limit the queue instead.")
        return verb.on_flow(options.flow, **who)
    if options.ids:
        if count := verb.on_jobs(options.ids, **pace, **who):
            return count
        raise CommandError(" ".join(_why_unchanged(one, verb) for one in options.ids[:10]))
    matches, terms = Job.objects.filter(state__in=verb.states), []
    if options.queue is not None:
        controls.require_queue(options.queue)
        matches = matches.filter(queue=options.queue)
        terms.append(f"queue {options.queue}")
    if options.handler is not None:
        matches = matches.filter(handler__in=_names(options.handler))
        terms.append(f"handler {options.handler}")
    return verb.on_jobs(matches, matching=", ".join(terms) or "all jobs", **pace, **who)


def _names(handler: str) -> Sequence[str]:
    """With its former names. Jobs may outlive a handler that this code no longer has."""
    if handler not in registry.handlers and Job.objects.filter(handler=handler).exists():
        return [handler]
    return jobs.find_handler(handler).names


def _why_unchanged(job_id: int, verb: Verb) -> str:
    job = Job.objects.filter(pk=job_id).first()
    if job is None:
        return f"There is no job {job_id}."
    if verb is RETRY and job.state in (State.FAILED, State.CANCELLED):
        return f"Job {job_id} was not retried: another job has taken its key."
    if verb is CANCEL and not job.is_finished:
        return f"Job {job_id} is being cancelled already. Its handler has not stopped yet."
    if verb is DISMISS and job.state == State.FAILED:
        why = f"it failed because of job {job.cause_id}" if job.cause_id else "it was already"
        return f"Job {job_id} was not dismissed: {why}."
    return f"Job {job_id} was not {verb.done}: its state is {job.state}."
