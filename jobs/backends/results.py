"""A job as a `TaskResult`. Cancelled counts as failed, and waiting for a retry as ready."""

from __future__ import annotations

import traceback
from datetime import datetime, timedelta
from functools import cache
from typing import Any, TypeAlias

from django.utils import timezone
from django.utils.module_loading import import_string

from jobs.backends import api
from jobs.errors import Interrupted, PermanentError
from jobs.models import Job, State
from jobs.run.job import RunningJob
from jobs.states import Event

Status = api.TaskResultStatus
Result: TypeAlias = "api.TaskResult[Any]"

_FINAL = {
    State.SUCCEEDED: Status.SUCCESSFUL,
    State.FAILED: Status.FAILED,
    State.CANCELLED: Status.FAILED,
}
_INTERRUPTED = f"{Interrupted.__module__}.{Interrupted.__name__}"


def about(task: api.Task[Any, Any], alias: str) -> dict[str, Any]:
    """What a worker needs to describe a task without reading its job."""
    return {
        "backend": alias,
        "queue_name": task.queue_name,
        "priority": int(task.priority),
        "run_after": task.run_after and task.run_after.isoformat(),
        "enqueued_at": timezone.now().isoformat(),
    }


def fresh(job_id: int, arguments: dict[str, Any], task: api.Task[Any, Any] | None = None) -> Result:
    facts = arguments["about"]
    return api.TaskResult(
        task=task or _task(arguments["path"], facts),
        id=str(job_id),
        status=Status.READY,
        enqueued_at=datetime.fromisoformat(facts["enqueued_at"]),
        started_at=None,
        last_attempted_at=None,
        finished_at=None,
        args=arguments["args"],
        kwargs=arguments["kwargs"],
        backend=facts["backend"],
        errors=[],
        worker_ids=[],
    )


def running(job: RunningJob, arguments: dict[str, Any]) -> Result:
    result = fresh(job.id, arguments)
    if job.past.attempts:
        _add_failed_attempts(result, Job(job.id))
    _add_attempt(result, job.worker, timezone.now())
    return _set(result, status=Status.RUNNING)


def successful(result: Result, value: object) -> Result:
    return _set(result, status=Status.SUCCESSFUL, finished_at=timezone.now(), _return_value=value)


def failed(result: Result, error: BaseException) -> Result:
    path = f"{type(error).__module__}.{type(error).__qualname__}"
    text = "".join(traceback.format_exception(error))
    result.errors.append(api.TaskError(exception_class_path=path, traceback=text))
    return _set(result, status=Status.FAILED, finished_at=timezone.now())


def find(result_id: str) -> Result:
    is_an_id = result_id.isdecimal() and len(result_id) < 20
    job = Job.objects.filter(pk=result_id).first() if is_an_id else None
    if job is None or job.arguments.keys() != {"path", "args", "kwargs", "about"}:
        raise api.TaskResultDoesNotExist(result_id)
    result = fresh(job.pk, job.arguments)
    _add_failed_attempts(result, job)
    if job.state == State.SUCCEEDED:
        _add_attempt(result, job.worker, job.started_at)
    elif job.state == State.CANCELLED:
        result.errors.append(api.TaskError(exception_class_path=_INTERRUPTED, traceback=job.error))
    if job.is_finished:
        status = _FINAL[State(job.state)]
        return _set(result, status=status, finished_at=job.finished_at, _return_value=job.result)
    if lease := job.lease():
        _add_attempt(result, lease.worker, lease.claimed_at)
        _set(result, status=Status.RUNNING)
    return result


def _task(path: str, facts: dict[str, Any]) -> api.Task[Any, Any]:
    task = _defined(path)
    wanted = {name: facts[name] for name in ("backend", "queue_name", "priority")}
    wanted["run_after"] = facts["run_after"] and datetime.fromisoformat(facts["run_after"])
    is_as_defined = all(getattr(task, name) == value for name, value in wanted.items())
    return task if is_as_defined else task.using(**wanted)


@cache
def _defined(path: str) -> api.Task[Any, Any]:
    task = import_string(path)
    if not isinstance(task, api.Task):
        raise PermanentError(f"{path} is not a task.")
    return task


def _add_failed_attempts(result: Result, job: Job) -> None:
    """Only those that were spent: a worker's death is not the task's attempt."""
    spent = job.history().filter(event__in=[Event.ERROR, Event.TIMEOUT, Event.LOST])
    for attempt in spent:
        if attempt.event != Event.LOST or job.state == State.FAILED:
            path = attempt.error_type if attempt.event == Event.ERROR else _INTERRUPTED
            text = attempt.traceback or attempt.error
            result.errors.append(api.TaskError(exception_class_path=path, traceback=text))
            _add_attempt(result, attempt.by, attempt.created_at - (attempt.run_time or timedelta()))


def _add_attempt(result: Result, worker: str, began: datetime | None) -> None:
    result.worker_ids.append(worker)
    _set(result, started_at=result.started_at or began, last_attempted_at=began)


def _set(result: Result, **values: object) -> Result:
    """A result is frozen, and backends are expected to fill it in like this."""
    for name, value in values.items():
        object.__setattr__(result, name, value)
    return result
