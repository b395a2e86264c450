"""What operators and the reconciler do to many jobs at once, and how soon a command answers."""

import subprocess
import time
from datetime import timedelta

import jobs
from jobs.models import Job
from jobs.store import prune

from ..growth import at_two_sizes
from ..history import store_history
from ..scenario import Bench, scenario
from ..systems import MANAGE
from ..workers import execute
from ..workload.handlers import empty

STATUS = "Start `jobs status`"
CHECK = "Start Django's `check`"


@scenario("upkeep", only_jobs=True)
def upkeep(bench: Bench) -> None:
    at_two_sizes(bench, "Prune", 80_000, time_pruning)
    at_two_sizes(bench, "Bulk retry", 8_000, time_retry)
    for _ in bench.repeats:
        for work, arguments in (STATUS, ["jobs", "status"]), (CHECK, ["check"]):
            started = time.perf_counter()
            subprocess.run([*MANAGE, *arguments], check=True, stdout=subprocess.DEVNULL)
            bench.record(work, 1000 * (time.perf_counter() - started), unit="ms")
    bench.compare(STATUS, work=CHECK, must=0.5)


def time_pruning(count: int) -> float:
    """Calls the reconciler's step directly, because a worker paces it to spare the database."""
    store_history(finished=count, age=timedelta(days=60))
    started = time.perf_counter()
    position: int | None = 0
    while position is not None:
        position = prune.old_jobs(position)
    seconds = time.perf_counter() - started
    if Job.objects.exists():
        raise RuntimeError("Pruning left old jobs behind.")
    return seconds


def time_retry(count: int) -> float:
    jobs.cancel(empty.enqueue_many({"number": number} for number in range(count)))
    Job.objects.filter(state="cancelled").update(state="failed")
    execute("ANALYZE")
    started = time.perf_counter()
    retried = jobs.retry(Job.objects.filter(state="failed"))
    seconds = time.perf_counter() - started
    if retried != count:
        raise RuntimeError(f"{retried} of {count} failed jobs were retried.")
    return seconds
