"""Tasks as jobs. Each stores its task's path beside its arguments."""

from __future__ import annotations

from collections.abc import Sequence
from inspect import iscoroutinefunction
from typing import Any

from django.apps import apps

import jobs
from jobs.backends import api, results
from jobs.declare import payload, registry
from jobs.declare.queues import Policy
from jobs.run.coroutines import blocking
from jobs.run.job import Stop

_queues_in_use: set[str] = set()


class TaskBackend(api.BaseTaskBackend):
    """`OPTIONS` are those of `jobs.handler`, such as `max_attempts` and `timeout`.

    A task that is defined at start-up, as in an app's `tasks` module, is a handler of its own. A
    worker cannot know of any other, so those share one handler, which imports them.
    """

    supports_defer = True
    supports_async_task = True
    supports_get_result = True
    supports_priority = True

    def declare_queues(self) -> None:
        """At start-up, once the code has had its say: add the queues that only tasks name."""
        for queue in self.queues | _queues_in_use:
            registry.queues.setdefault(queue, Policy())
        self._handler(self._shared_name)

    def validate_task(self, task: api.Task[Any, Any]) -> None:
        super().validate_task(task)
        if not apps.ready:
            self._handler(task.module_path)
            _queues_in_use.add(task.queue_name)

    def enqueue(
        self, task: api.Task[Any, Any], args: Sequence[Any], kwargs: dict[str, Any]
    ) -> api.TaskResult[Any]:
        self.validate_task(task)
        is_known = task.module_path in registry.handlers
        handler = self._handler(task.module_path if is_known else self._shared_name)
        job = handler.using(
            queue=task.queue_name, priority=int(task.priority), run_after=task.run_after
        ).enqueue(
            path=task.module_path,
            args=api.normalize_json(args),
            kwargs=api.normalize_json(kwargs),
            about=results.about(task, self.alias),
        )
        result = results.fresh(job.pk, job.arguments, task)
        api.signals.task_enqueued.send(type(self), task_result=result)
        return result

    def get_result(self, result_id: str) -> api.TaskResult[Any]:
        return results.find(str(result_id))

    @property
    def _shared_name(self) -> str:
        return f"django.tasks.{self.alias}"

    def _handler(self, name: str) -> jobs.Handler[..., Any]:
        return registry.handlers.get(name) or jobs.handler(name=name, **self.options)(run_task)


def run_task(path: str, args: list[Any], kwargs: dict[str, Any], about: dict[str, Any]) -> Any:
    job = jobs.current()
    result = results.running(job, {"path": path, "args": args, "kwargs": kwargs, "about": about})
    task, sender = result.task, type(result.task.get_backend())
    api.signals.task_started.send(sender, task_result=result)
    function = blocking(task.func) if iscoroutinefunction(task.func) else task.func
    context = [api.TaskContext(task_result=result)] if task.takes_context else []
    try:
        value = _storable(function(*context, *args, **kwargs))
    except BaseException as error:
        if _is_final(job, error):  # Sent here, since Django's receiver logs the current exception.
            api.signals.task_finished.send(sender, task_result=results.failed(result, error))
        raise
    api.signals.task_finished.send(sender, task_result=results.successful(result, value))
    return value


def _storable(value: object) -> Any:
    try:
        result = api.normalize_json(value)
        payload.dump(result)  # Django lets NaN, NUL and any size through.
    except payload.NotJson as fault:
        raise jobs.PermanentError(f"The result {fault}.") from None
    except (TypeError, ValueError) as error:
        raise jobs.PermanentError(f"The result is not JSON. {error}") from None
    return result


def _is_final(job: jobs.RunningJob, error: BaseException) -> bool:
    if isinstance(error, jobs.RetryLater) or job.stop not in (None, Stop.TIMEOUT):
        return job.stop is Stop.CANCEL
    return isinstance(error, jobs.PermanentError) or job.attempt >= job.max_attempts
