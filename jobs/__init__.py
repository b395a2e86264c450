"""Jobs that commit with the data that caused them. Importing this package loads no models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jobs.declare.handlers import Handler, handler
from jobs.declare.queues import queue
from jobs.declare.registry import find_handler
from jobs.declare.schedules import schedule
from jobs.errors import (
    DuplicateFlow,
    Interrupted,
    InvalidArguments,
    NotPossible,
    PermanentError,
    RetryLater,
    UnknownHandler,
)
from jobs.logs import log_context
from jobs.redaction import scrub
from jobs.run.job import NothingToDo, RunningJob, current

if TYPE_CHECKING:
    from jobs.operate.actions import cancel, cancel_flow, dismiss, retry, retry_flow, run_now
    from jobs.operate.controls import (
        clear_limits,
        pause,
        resume,
        run_schedule,
        set_limits,
    )
    from jobs.operate.reasons import explain
    from jobs.operate.report import has_worker, status
    from jobs.store.flows import flow
    from jobs.worker.pool import workers

__all__ = [
    "DuplicateFlow",
    "Handler",
    "Interrupted",
    "InvalidArguments",
    "NotPossible",
    "NothingToDo",
    "PermanentError",
    "RetryLater",
    "RunningJob",
    "UnknownHandler",
    "cancel",
    "cancel_flow",
    "clear_limits",
    "current",
    "dismiss",
    "explain",
    "find_handler",
    "flow",
    "handler",
    "has_worker",
    "log_context",
    "pause",
    "queue",
    "resume",
    "retry",
    "retry_flow",
    "run_now",
    "run_schedule",
    "schedule",
    "scrub",
    "set_limits",
    "status",
    "workers",
]

# These need the models, so they are imported on first use.
_LATE = {
    "jobs.operate.actions": ["cancel", "cancel_flow", "dismiss", "retry", "retry_flow", "run_now"],
    "jobs.operate.controls": ["clear_limits", "pause", "resume", "run_schedule", "set_limits"],
    "jobs.operate.reasons": ["explain"],
    "jobs.operate.report": ["has_worker", "status"],
    "jobs.store.flows": ["flow"],
    "jobs.worker.pool": ["workers"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _LATE.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'jobs' has no attribute {name!r}")
