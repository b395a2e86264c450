"""Async handlers. They share one event loop per process, so module-level clients can be reused."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

from asgiref.sync import SyncToAsync, async_to_sync

from jobs.run.job import running


def blocking(function: Callable[..., Awaitable[Any]]) -> Callable[..., Any]:
    """Wrap a coroutine function for a runner thread, which also serves its async ORM calls."""

    async def abortable(*args: Any, **kwargs: Any) -> Any:
        job, task = running.get(), asyncio.current_task()
        if job and task:
            job.abort = lambda: task.get_loop().call_soon_threadsafe(task.cancel)
        return await function(*args, **kwargs)

    def call(*args: Any, **kwargs: Any) -> Any:
        # This is how asgiref learns of a loop that is already running. Without one it would start
        # a thread and a loop for every job.
        known = SyncToAsync.threadlocal
        before = vars(known).copy()
        with _starting:
            known.main_event_loop, known.main_event_loop_pid = _loop(os.getpid()), os.getpid()
        try:
            return async_to_sync(abortable)(*args, **kwargs)
        finally:
            vars(known).clear()
            vars(known).update(before)
            # What runs next, such as its handler after a check, may block.
            if job := running.get():
                job.abort = None

    return call


_starting = threading.Lock()


@cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="async handlers", daemon=True).start()
    return loop
