"""The bodies of the jobs. Each takes one integer."""

import os
import time
from pathlib import Path

from .models import Row
from .tally import count


def empty(number: int) -> None:
    count()


def row(number: int) -> None:
    Row.objects.create(number=number)
    count()


def ping(number: int) -> None:
    """Note how long ago this job was enqueued. `number` is that moment, in microseconds."""
    waited = microseconds() - number
    with Path(os.environ["BENCH_TALLY"], "waits").open("a") as waits:
        waits.write(f"{waited}\n")
    count()


def microseconds() -> int:
    return time.monotonic_ns() // 1000
