"""Writing the code's queues and schedules to the database."""

from datetime import datetime

from django.db.models import F

from jobs import db
from jobs.declare import registry
from jobs.declare.queues import Policy
from jobs.models import Queue, Schedule


def add_missing() -> None:
    """What a worker does at start-up. It may be an old one, so it changes nothing that exists."""
    queues = [Queue(name, _policy(name).as_json()) for name in registry.queue_names()]
    Queue.objects.bulk_create(queues, ignore_conflicts=True)
    schedules = [
        Schedule(name, timetable.as_json(), next_at=timetable.first_tick(_now()))
        for name, timetable in sorted(registry.schedules.items())
    ]
    Schedule.objects.bulk_create(schedules, ignore_conflicts=True)


def publish() -> None:
    """What `migrate` does: make the database agree with the code. Operators' overrides stay."""
    with db.atomic():
        add_missing()
        for name in registry.queue_names():
            declared = _policy(name).as_json()
            changed = Queue.objects.filter(name=name).exclude(declared=declared)
            changed.update(declared=declared, version=F("version") + 1)
        for schedule in Schedule.objects.select_for_update().order_by("name"):
            _update(schedule)


def unpublished() -> list[str]:
    """The queues and schedules that this code declares differently from the database."""
    queues = Queue.objects.filter(name__in=registry.queue_names())
    schedules = Schedule.objects.filter(name__in=registry.schedules)
    return [row.name for row in queues if row.declared != _policy(row.name).as_json()] + [
        row.name
        for row in schedules
        if row.is_retired or row.timetable != registry.schedules[row.name]
    ]


def _now() -> datetime:
    """Ticks fall due by the database's clock, which this host's may not agree with."""
    now: datetime = db.query("SELECT statement_timestamp()")[0][0]
    return now


def _policy(queue: str) -> Policy:
    return registry.queues.get(queue, Policy())


def _update(schedule: Schedule) -> None:
    new = registry.schedules.get(schedule.name)
    if new is None:
        schedule.is_retired = True
    else:
        old = schedule.timetable
        if schedule.is_retired or (old.every, old.cron, old.tz) != (new.every, new.cron, new.tz):
            schedule.next_at = new.first_tick(_now())
        if schedule.is_retired:
            schedule.owed_since = None
        schedule.declared, schedule.is_retired = new.as_json(), False
    schedule.save()
