"""Why a job is where it is, in a sentence."""

from datetime import datetime

from django.db.models import Q, Sum
from django.utils import timezone

from jobs.declare.queues import Policy
from jobs.models import (
    Cancellation,
    Dependency,
    Hold,
    Job,
    Lease,
    Outbox,
    Pause,
    Queue,
    Start,
    State,
    Worker,
)
from jobs.states import Event, Stage
from jobs.values import Rate, in_words


def explain(job: Job | int) -> str:
    """Why an unfinished job waits, or how a finished one ended."""
    job_id = job.pk if isinstance(job, Job) else job
    found = Job.objects.filter(pk=job_id).first()
    return _explain(found) if found else f"There is no job {job_id}. It may have been pruned."


def _explain(job: Job) -> str:
    now = timezone.now()
    if job.is_finished:
        return _ended(job)
    if job.state == State.WAITING:
        return _waiting(job)
    if lease := job.lease():
        return _held(job, lease, now)
    if job.state == State.UNCONFIRMED and job.confirm_by and job.due_at > now:
        return (
            f"Its handler has run, and the effect is not confirmed yet. The next check is"
            f" {_when(job.due_at, now)}, and the last {_when(job.confirm_by, now)}. {job.note}"
        ).strip()
    if job.due_at > now:
        return _scheduled(job, now)
    # It is due. The first obstacle that applies is the one to remove first.
    return _stopped(job, now) or _unserved(job) or _limited(job, now) or _in_line(job, now)


def _ended(job: Job) -> str:
    if job.state == State.CANCELLED:
        return str(job.error)
    if job.state == State.FAILED:
        return job.error if job.cause_id else f"It failed on attempt {job.attempts}: {job.error}"
    if job.did_nothing:
        return f"It had nothing to do{f': {job.note}' if job.note else '.'}"
    return "It succeeded." if job.attempts <= 1 else f"It succeeded on attempt {job.attempts}."


def _waiting(job: Job) -> str:
    before = Dependency.objects.filter(job_id=job.pk).values("after_id")
    unfinished = Job.objects.filter(pk__in=before).unfinished().order_by("pk")
    first = unfinished.first()
    if first is None:
        return "The jobs before it have finished, and it waits for a worker to notice."
    others = unfinished.count() - 1
    return (
        f"It waits for job {first.pk} ({first.handler}){f' and {others:,} more' if others else ''}."
    )


def _held(job: Job, lease: Lease, now: datetime) -> str:
    if not Worker.objects.live().filter(name=lease.worker).exists():
        return f"Its worker {lease.worker} has gone silent. It runs again once the lease lapses."
    if Cancellation.objects.filter(pk=job.pk).exists():
        return f"It is being cancelled, and its handler on {lease.worker} has been told to stop."
    return f"It has been running on {lease.worker} for {in_words(now - lease.claimed_at)}."


def _scheduled(job: Job, now: datetime) -> str:
    when = _when(job.due_at, now)
    if job.note:
        return f"Its handler asked to wait, and runs again {when}: {job.note}"
    last = job.history().last()
    if last and last.event == Event.RETRIED:
        return f"It was retried by hand, and runs {when}."
    if job.error and last and last.number == job.attempts:
        return f"Attempt {job.attempts} failed, and the next is {when}: {job.error}"
    return (
        f"Its handler asked to wait, and runs again {when}."
        if job.has_run
        else f"It is scheduled to run {when}."
    )


def _stopped(job: Job, now: datetime) -> str:
    if pause := Pause.objects.filter(Q(queue=job.queue) | Q(handler=job.handler)).first():
        by = f" by {pause.by}" if pause.by else ""
        return f"It is due, but {pause} is paused{by}{f': {pause.reason}' if pause.reason else '.'}"
    holds = Hold.objects.filter(queue=job.queue, group__in=["", job.group], expires_at__gt=now)
    if hold := holds.order_by("expires_at").last():
        what = "group" if hold.group else "queue"
        why = f": {hold.reason}" if hold.reason else "."
        return f"Its {what} was told to slow down, and goes on {_when(hold.expires_at, now)}{why}"
    return ""


def _unserved(job: Job) -> str:
    serving = Worker.objects.live().filter(queues__contains=[job.queue])
    if not serving.exists():
        return f"It is due, but no worker serves the queue {job.queue}. Start `jobs worker`."
    if not serving.filter(handlers__contains=[job.handler]).exists():
        return f"It is due, but no worker of {job.queue} knows the handler {job.handler}."
    return ""


def _limited(job: Job, now: datetime) -> str:
    queue = Queue.objects.filter(name=job.queue).first()
    policy = queue.policy if queue else Policy()
    leases = Lease.objects.filter(queue=job.queue)
    if job.group:  # It is not named: it quotes arguments, which not every reader may see.
        in_group = leases.filter(groups__contains=[job.group])
        earlier = Outbox.objects.filter(queue=job.queue, group=job.group, job_id__lt=job.pk)
        if policy.ordered and (in_group.exists() or earlier.exists()):
            return "Its group runs in order, and an earlier job has not finished."
        if policy.group_concurrency and in_group.count() >= policy.group_concurrency:
            return f"Its group is at its concurrency limit of {policy.group_concurrency}."
        if _is_spent(job.queue, job.group, policy.group_starts, now):
            return f"Its group is at its rate limit of {policy.group_rate}."
    if policy.concurrency and leases.count() >= policy.concurrency:
        return f"The queue {job.queue} is at its concurrency limit of {policy.concurrency}."
    if _is_spent(job.queue, "", policy.starts, now):
        return f"The queue {job.queue} is at its rate limit of {policy.rate}."
    return ""


def _in_line(job: Job, now: datetime) -> str:
    if Outbox.objects.filter(pk=job.pk, stage=Stage.SUSPECT).exists():
        return f"Its worker died {job.crashes} times, so it waits for a process of its own."
    return f"It has been due for {in_words(now - job.due_at)}, and waits for a free worker."


def _is_spent(queue: str, group: str, rate: Rate | None, now: datetime) -> bool:
    starts = Start.objects.filter(scope=queue, group=group, expires_at__gt=now)
    reserving = Lease.objects.filter(queue=queue, is_reserving=True)
    reserved = sum(one.groups.count(group) if group else len(one.job_ids) for one in reserving)
    return bool(rate and reserved + starts.aggregate(n=Sum("count", default=0))["n"] >= rate.count)


def _when(moment: datetime, now: datetime) -> str:
    return f"in {in_words(moment - now)}" if moment > now else "now"
