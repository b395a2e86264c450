"""Wait on child processes until one of them ends or the user has had enough."""

import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NoReturn, Protocol

from django.core.management import CommandError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Process(Protocol):
    @property
    def is_running(self) -> bool: ...


@contextmanager
def interruptible() -> Iterator[None]:
    """A stop signal ends the block quietly. Later ones are ignored, so that clean-up finishes."""

    def interrupt(*_: object) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        signal.signal(number, interrupt)
    with suppress(KeyboardInterrupt):
        yield


def watch(processes: Mapping[str, Process]) -> NoReturn:
    while True:
        check(processes)
        time.sleep(0.2)


def check(processes: Mapping[str, Process]) -> None:
    for name, process in processes.items():
        if not process.is_running:
            raise CommandError(f"{name} stopped, so `up` is stopping too.")
