"""What is wrong, as sentences. The command, the endpoint and the overview all ask here."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from django.utils import timezone
from django.utils.text import capfirst

from jobs import bell, conf, db
from jobs.models import Pause, Schedule, Wait, Worker
from jobs.operate import depths, failures
from jobs.operate.report import QueueStatus
from jobs.operate.runs import Period, Runs
from jobs.states import Stage
from jobs.store import parking
from jobs.values import counted, in_words

# A handler is failing if, in so many minutes, it had so many errors and fewer successes.
FAILING_MINUTES = 15
FAILING_ERRORS = 5

# Workers take what they know, so jobs that nobody knows gather at the front until they are parked.
_UNKNOWN = f"""
SELECT DISTINCT handler FROM (
    (SELECT handler FROM jobs_outbox WHERE queue = %(queue)s AND stage > {Stage.SCHEDULED}
     ORDER BY stage, "group", rank, due_at LIMIT 5000)
    UNION ALL ({parking.HANDLERS})
) AS front WHERE handler <> ALL(%(known)s::text[]) ORDER BY handler
"""
_OLDEST_UNPAUSED = f"""
SELECT statement_timestamp() - min(due_at) FROM (
    SELECT due_at FROM jobs_outbox
    WHERE queue = %(queue)s AND stage > {Stage.SCHEDULED} AND handler <> ALL(%(paused)s) LIMIT 5000
) AS front
"""


@dataclass(frozen=True)
class Problem:
    """`kind` and `subject` identify it while it lasts. Only errors fail the health check."""

    kind: str
    subject: str
    message: str
    severity: Literal["error", "warning"] = "error"


def examine() -> list[Problem]:
    """`problems`, of which a database that is away is one."""
    try:
        return problems()
    except db.TRANSIENT as error:
        return [Problem("database", "", f"The database did not answer. {error}")]


def is_healthy(found: Iterable[Problem]) -> bool:
    return all(problem.severity != "error" for problem in found)


def problems(
    queues: list[QueueStatus] | None = None, groups: list[failures.Group] | None = None
) -> list[Problem]:
    """Errors first. A caller that has read the queues or the failures passes them in."""
    workers = list(Worker.objects.live())
    pauses = list(Pause.objects.all())
    paused_handlers = [pause.handler for pause in pauses if pause.handler]
    found = [
        problem
        for queue in (depths.queues() if queues is None else queues)
        if queue.pause is None
        for problem in _of_queue(queue, workers, paused_handlers)
    ]
    if not workers and not found and Wait.objects.filter(blocker_id=None).exists():
        found.append(Problem("no-worker", "", "No worker is running, and a flow waits for one."))
    found += _of_schedules(timezone.now())
    found += _of_failures(failures.groups() if groups is None else groups)
    found += _of_workers(workers)
    found += _of_redis(workers)
    for pause in pauses:
        message = f"{capfirst(str(pause))} is paused. {pause.reason}".strip()
        found.append(Problem("paused", pause.queue or pause.handler, message, "warning"))
    return sorted(found, key=lambda problem: problem.severity)


def unknown_handlers(queues: Iterable[str], known: Collection[str]) -> Iterator[tuple[str, str]]:
    """The queue and name of each other handler that has jobs due."""
    for queue in queues:
        for (handler,) in db.tuned_query(_UNKNOWN, queue=queue, known=list(known)):
            yield queue, handler


def _of_queue(queue: QueueStatus, workers: list[Worker], paused: list[str]) -> Iterator[Problem]:
    name, oldest = queue.name, queue.oldest_due
    if not queue.workers and (queue.due or queue.running):
        count = queue.due + queue.running
        waiting = "1 job waits" if count == 1 else f"{depths.spell(count)} jobs wait"
        yield Problem("no-worker", name, f"No worker serves the queue {name}, where {waiting}.")
    elif queue.due:
        known = {handler for one in workers if name in one.queues for handler in one.handlers}
        for _, handler in unknown_handlers([name], [*known, *paused]):
            message = f"Jobs of {handler} are due, and no worker of {name} knows that handler."
            yield Problem("unknown-handler", handler, message)
    limit = conf.duration("MAX_WAIT")
    if oldest and oldest > limit and paused:
        ((oldest,),) = db.tuned_query(_OLDEST_UNPAUSED, queue=name, paused=paused)
    if oldest and oldest > limit:
        yield Problem(
            "backlog", name, f"The oldest due job of {name} has waited {in_words(oldest)}."
        )


def _of_schedules(now: datetime) -> Iterator[Problem]:
    for schedule in Schedule.objects.filter(is_retired=False).order_by("name"):
        if overdue_since(schedule, now):
            last = schedule.succeeded_at
            history = (
                f"last succeeded {in_words(now - last)} ago" if last else "has never succeeded"
            )
            message = f"The schedule {schedule.name} runs {schedule.timetable}, but {history}."
            yield Problem("schedule-overdue", schedule.name, message)


def overdue_since(schedule: Schedule, now: datetime) -> datetime | None:
    """A tick is late if no success follows it by the next, or within MAX_WAIT if none runs."""
    owed = min(schedule.owed_since or schedule.next_at, schedule.next_at)
    period = schedule.timetable.tick_after(owed) - owed
    is_running = bool(schedule.job_ids)
    patience = period if is_running else min(period, conf.duration("MAX_WAIT"))
    return owed if now - owed > patience + timedelta(seconds=2) else None


def _of_workers(workers: list[Worker]) -> Iterator[Problem]:
    for what, variants in [
        ("code versions", len({worker.version for worker in workers})),
        ("handlers", len({tuple(worker.handlers) for worker in workers})),
        ("declarations", len({worker.fingerprint for worker in workers})),
    ]:
        if variants > 1:
            message = f"Workers differ in their {what}. Outside a deploy, restart the old ones."
            yield Problem("workers-differ", what, message, "warning")
            break


def _of_redis(workers: list[Worker]) -> Iterator[Problem]:
    settled = timezone.now() - timedelta(seconds=10)
    if deaf := [one for one in workers if not one.hears_redis and one.started_at < settled]:
        message = f"{len(deaf)} of {len(workers)} workers cannot reach Redis, and poll instead."
        yield Problem("redis-away", "redis", message, "warning")
    elif not bell.answers():
        message = "Redis does not answer. No job is lost, but each starts a moment later."
        yield Problem("redis-away", "redis", message, "warning")


def _of_failures(groups: list[failures.Group]) -> Iterator[Problem]:
    """Jobs that gave up are a warning. A handler most of whose runs fail just now is an error."""
    lately = Period.last(FAILING_MINUTES).totals("handler") if groups else {}
    for handler in dict.fromkeys(group.cause.handler for group in groups):
        own = [group for group in groups if group.cause.handler == handler]
        runs, given_up = lately.get(handler, Runs()), sum(group.given_up for group in own)
        is_failing = runs.errors >= FAILING_ERRORS and runs.errors > runs.fine
        is_capped = any(group.given_up >= failures.CAP for group in own)
        count = f"{given_up:,}+ jobs" if is_capped else counted(given_up, "job")
        if is_failing:
            message = (
                f"{handler} is failing: {runs.errors:,} of its {runs.count:,} runs in the last"
                f" {FAILING_MINUTES} min{f', and {count} gave up' if given_up else ''}."
            )
            yield Problem("failing", handler, message)
        elif given_up:
            last = in_words(timezone.now() - max(group.last_at for group in own if group.given_up))
            message = f"{count} of {handler} gave up. The last error was {last} ago."
            yield Problem("failing", handler, message, "warning")
