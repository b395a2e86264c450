"""Each kind of job at two sizes, in search of cliffs."""

import asyncio
import itertools
import secrets
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jobs
from jobs.models import Job

from ..growth import at_two_sizes
from ..scenario import Bench, scenario
from ..systems import waybill
from ..workload import tally
from ..workload.handlers import empty

serial = itertools.count()


@jobs.handler(once_per=["number"])
def keyed(number: int) -> None:
    tally.count()


@jobs.handler
def heavy(text: str) -> None:
    tally.count()


@jobs.handler
def returning(number: int) -> dict[str, object]:
    tally.count()
    return {"number": number, "status": "done", "lines": [1, 2, 3]}


@jobs.handler(max_attempts=1)
def every_third_fails(number: int) -> None:
    tally.count()
    if number % 3 == 0:
        raise ValueError(number)


@jobs.handler
def sometimes_slow(number: int) -> None:
    if number % 200 == 0:
        time.sleep(0.05)
    tally.count()


@jobs.handler
async def asynchronous(number: int) -> None:
    await asyncio.sleep(0)
    tally.count()


@jobs.handler
def two_steps(number: int) -> None:
    doubled = jobs.current().step("double", lambda: number * 2)
    jobs.current().step("square", lambda: doubled**2)
    tally.count()


def numbers(count: int) -> Iterator[dict[str, int]]:
    return ({"number": next(serial)} for _ in range(count))


def ten_kilobytes(count: int) -> None:
    heavy.enqueue_many({"text": secrets.token_hex(5_000)} for _ in range(count))


def ten_priorities(count: int) -> None:
    for priority in range(10):
        empty.using(priority=priority).enqueue_many(numbers(len(range(priority, count, 10))))


def many(handler: "jobs.Handler[..., Any]") -> Callable[[int], object]:
    return lambda count: handler.enqueue_many(numbers(count))


LOADS: list[tuple[str, int, Callable[[int], object]]] = [
    ("Keyed jobs", 16_000, many(keyed)),
    ("10 kB arguments", 4_000, ten_kilobytes),
    ("Returned results", 24_000, many(returning)),
    ("Ten priorities", 24_000, ten_priorities),
    ("A third failing", 4_000, many(every_third_fails)),
    ("One in 200 takes 50 ms", 16_000, many(sometimes_slow)),
    ("Async handlers", 8_000, many(asynchronous)),
    ("Two steps each", 800, many(two_steps)),
]


@scenario("variety", only_jobs=True)
def variety(bench: Bench) -> None:
    with waybill(bench).workers() as workers:
        for work, size, fill in LOADS:
            at_two_sizes(bench, work, size, partial(workers.drain_many, fill))
    if Job.objects.exclude(state="succeeded").exclude(handler=every_third_fails.name).exists():
        raise RuntimeError("A job that should have succeeded did not.")
