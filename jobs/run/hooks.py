"""The context managers of `JOBS["AROUND"]`, which run around every handler and check."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any, TypeVar

from django.utils.module_loading import import_string

from jobs import conf, tracing
from jobs.run.job import RunningJob

R = TypeVar("R")

around: list[Callable[[RunningJob], AbstractContextManager[Any]]] = []


def load() -> None:
    around[:] = map(import_string, conf.setting("AROUND"))
    if conf.setting("TRACING"):
        around.insert(0, tracing.span)


def call(job: RunningJob, function: Callable[[], R]) -> R:
    with ExitStack() as stack:
        for hook in around:
            stack.enter_context(hook(job))
        try:
            return function()
        except BaseException as error:
            failure = error
            raise
    raise failure  # A hook swallowed it, and work that was not done must not look done.
