"""Waiting on conditions and on processes."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from time import monotonic, sleep

import psutil


def wait_for(condition: Callable[[], object], seconds: float, *, interval: float = 0.1) -> bool:
    deadline = monotonic() + seconds
    while not condition():
        if monotonic() > deadline:
            return False
        sleep(interval)
    return True


def living(processes: Iterable[psutil.Process]) -> list[psutil.Process]:
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found
