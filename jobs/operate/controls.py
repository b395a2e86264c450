"""An operator's hand on queues, handlers and schedules. Deploys leave these changes alone."""

from dataclasses import replace
from typing import Any

from django.utils import timezone

from jobs import bell, db
from jobs.declare import registry
from jobs.declare.handlers import Handler
from jobs.declare.queues import LIMITS
from jobs.errors import NotPossible
from jobs.models import Job, Outbox, Pause, Queue, Schedule
from jobs.operate.actions import record
from jobs.store import declarations, ticks
from jobs.values import storable


def pause(
    queue: str = "", *, handler: Handler[..., Any] | str = "", reason: str = "", by: str = ""
) -> bool:
    """Start no more jobs of a queue, or of one handler. False if it was paused already."""
    subjects = _subjects(queue, handler)
    with db.atomic():
        why = {"reason": storable(reason), "by": storable(by)}
        made = [Pause.objects.get_or_create(**subject, defaults=why) for subject in subjects]
        first, is_new = made[0]
        if is_new:
            record("pause", str(first), by, reason)
    return is_new


def resume(
    queue: str = "", *, handler: Handler[..., Any] | str = "", reason: str = "", by: str = ""
) -> bool:
    """Undo a pause. False if there was none."""
    subjects = _subjects(queue, handler)
    with db.atomic():
        was_paused = sum(Pause.objects.filter(**subject).delete()[0] for subject in subjects) > 0
        if was_paused:
            record("resume", str(Pause(**subjects[0])), by, reason)
            bell.ring_on_commit([queue] if queue else registry.queue_names())
    return was_paused


def set_limits(queue: str, *, by: str = "", reason: str = "", **limits: int | str | None) -> None:
    """Override some of a queue's limits. None lifts a limit that the code declares."""
    if unknown := limits.keys() - set(LIMITS):
        raise NotPossible(f"{min(unknown)!r} is not a limit. They are {', '.join(LIMITS)}.")
    with db.atomic():
        row = _locked(queue)
        try:
            replace(row.policy, **limits)  # type: ignore[arg-type]
        except ValueError as error:
            raise NotPossible(str(error)) from None
        _override(row, row.override | limits)
        changes = ", ".join(f"{name}={value}" for name, value in limits.items())
        record("set limits", f"the queue {queue}: {changes}", by, reason)


def clear_limits(queue: str, *, by: str = "", reason: str = "") -> None:
    """Go back to the limits that the code declares."""
    with db.atomic():
        _override(_locked(queue), {})
        record("clear limits", f"the queue {queue}", by, reason)


def run_schedule(name: str, *, by: str = "", reason: str = "") -> Job:
    """Enqueue one extra run of a schedule now. Its next tick stays where it is."""
    with db.atomic():
        schedule = Schedule.objects.filter(name=name, is_retired=False).select_for_update().first()
        if schedule is None:
            hint = registry.advice(name, registry.schedules, "Has `migrate` been run?")
            raise NotPossible(f"There is no schedule {name!r}. {hint}")
        job = ticks.fire(schedule, timezone.now())
        schedule.save()
        record("run schedule", f"the schedule {name}", by, reason, 1)
    return job


def require_queue(queue: str) -> None:
    if queue not in registry.queue_names() and not Queue.objects.filter(name=queue).exists():
        hint = registry.advice(queue, registry.queue_names(), "`jobs status` lists them.")
        raise NotPossible(f"There is no queue {queue!r}. {hint}")


def _subjects(queue: str, handler: Handler[..., Any] | str) -> list[dict[str, str]]:
    """What a pause applies to. A handler is paused under its former names too."""
    if bool(queue) == bool(handler):
        raise NotPossible("Name either a queue or a handler.")
    if queue:
        require_queue(queue)
        return [{"queue": queue, "handler": ""}]
    name = handler if isinstance(handler, str) else handler.name
    is_only_known_elsewhere = name not in registry.handlers and (
        Pause.objects.filter(handler=name).exists() or Outbox.objects.filter(handler=name).exists()
    )
    names = [name] if is_only_known_elsewhere else registry.find_handler(name).names
    return [{"queue": "", "handler": one} for one in names]


def _locked(queue: str) -> Queue:
    require_queue(queue)
    declarations.add_missing()
    return Queue.objects.select_for_update().get(name=queue)


def _override(row: Queue, override: dict[str, Any]) -> None:
    # The new version makes a claim that was planned on the old limits take nothing.
    row.override, row.version = override, row.version + 1
    row.save(update_fields=["override", "version"])
    bell.ring_on_commit([row.name])
