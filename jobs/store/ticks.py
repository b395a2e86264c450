"""Firing schedules. A tick's job commits with the schedule's next tick, so each fires once."""

import logging
from datetime import datetime

from django.db.models import Q
from django.db.models.functions import Now

from jobs import db
from jobs.declare import registry
from jobs.declare.options import Call
from jobs.errors import InvalidArguments, PermanentError
from jobs.models import Job, Schedule
from jobs.states import State
from jobs.store.insert import enqueue_one

logger = logging.getLogger(__name__)

MAX_TICKS_AT_ONCE = 100


def fire_due(now: datetime | None = None) -> None:
    """Enqueue the ticks that are due by the database's clock, and note how earlier ones ended."""
    if not registry.schedules:
        return
    ours = Schedule.objects.filter(name__in=registry.schedules, is_retired=False)
    active = ours.filter(Q(next_at__lte=now or Now()) | ~Q(job_ids=[]))
    with db.transaction():
        for schedule in active.annotate(now=Now()).select_for_update(skip_locked=True):
            before = vars(schedule).copy()
            _note_ends(schedule)
            try:
                _tick(schedule, now or schedule.now)
            except (InvalidArguments, PermanentError) as error:
                logger.error("The schedule %s needs `migrate`. %s", schedule.name, error)
            if vars(schedule) != before:
                schedule.save()


def fire(schedule: Schedule, now: datetime) -> Job:
    """Enqueue one run. The caller has locked the schedule, and saves it."""
    declared = registry.schedules.get(schedule.name)
    stored = schedule.timetable
    timetable = stored if stored.handler in registry.handlers or not declared else declared
    handler = registry.find_handler(timetable.handler)
    job = enqueue_one(handler, Call(), handler.signature.restore(timetable.arguments))
    schedule.fired_at = now
    schedule.owed_since = schedule.owed_since or now
    # A tick whose key was already used is settled by the job that used it.
    schedule.job_ids = [*schedule.job_ids, job.pk]
    return job


def _tick(schedule: Schedule, now: datetime) -> None:
    timetable = schedule.timetable
    for _ in range(MAX_TICKS_AT_ONCE):
        if schedule.next_at > now or (schedule.job_ids and not timetable.overlap):
            return
        fire(schedule, now)
        schedule.next_at = timetable.following(schedule.next_at, now)


def _note_ends(schedule: Schedule) -> None:
    """Forget the schedule's jobs that have finished, and remember its last success."""
    jobs = list(
        Job.objects.filter(pk__in=schedule.job_ids).only("state", "created_at", "finished_at")
    )
    unfinished = sorted((job for job in jobs if not job.is_finished), key=lambda job: job.pk)
    schedule.job_ids = [job.pk for job in unfinished]
    if ends := [
        job.finished_at for job in jobs if job.finished_at and job.state == State.SUCCEEDED
    ]:
        schedule.succeeded_at = max(ends)
        schedule.owed_since = unfinished[-1].created_at if unfinished else None
