"""Each handler tells the witness when it runs, and returns the name of that run."""

import os
import signal
from time import monotonic, sleep
from typing import Any

from django.db.models import F

import jobs
from chaos import sabotage, witness
from chaos.load import terms
from chaos.load.models import Account, Effect

RELEASE = os.environ.get("CHAOS_RELEASE", "old")

sabotage.apply(os.environ.get("CHAOS_SABOTAGE", ""))

for name in ("bulk", "slow", "ledger", "probe"):
    jobs.queue(name, lease=terms.LEASE)
jobs.queue("narrow", concurrency=terms.CONCURRENCY[RELEASE], lease=terms.LEASE)
jobs.queue("metered", rate=f"{terms.RATE}/s", lease=terms.LEASE)
jobs.queue("ordered", ordered=True, lease=terms.LEASE)
jobs.queue(
    "grouped",
    group_concurrency=terms.GROUP_CONCURRENCY,
    group_rate=f"{terms.GROUP_RATE}/s",
    lease=terms.LEASE,
)


def soon(attempt: int) -> float:
    return 0.2 * attempt


def work(order: int, n: int, seconds: float = 0) -> str:
    run = witness.begin(order, n)
    until = monotonic() + seconds
    while (left := until - monotonic()) > 0:
        sleep(min(left, 0.05))
        witness.note("alive", run, monotonic())
    return witness.end(run)


plain = jobs.handler(name="plain", queue="bulk", backoff=soon)(work)


@jobs.handler(name="keyed", queue="bulk", once_per=["key"], backoff=soon)
def keyed(order: int, n: int, key: int) -> str:
    return work(order, n)


@jobs.handler(name="flaky", queue="bulk", backoff=soon)
def flaky(order: int, n: int) -> str:
    if jobs.current().attempt == 1:
        raise LookupError("The first attempt fails on purpose.")
    return work(order, n)


@jobs.handler(name="patient", queue="bulk", backoff=soon)
def patient(order: int, n: int, not_before: float) -> str:
    if monotonic() < not_before:
        raise jobs.RetryLater(0.3)
    return work(order, n)


@jobs.handler(name="delayed", queue="bulk", backoff=soon)
def delayed(order: int, n: int, not_before: float) -> str:
    return work(order, n)


@jobs.handler(name="doomed", queue="bulk")
def doomed(order: int, n: int) -> None:
    raise jobs.PermanentError("It fails on purpose.")


stranded = jobs.handler(name="stranded", queue="bulk")(work)
overrun = jobs.handler(name="overrun", queue="slow", timeout=0.2, max_attempts=1)(work)


@jobs.handler(name="poison", queue="slow", max_attempts=1)
def poison(order: int, n: int) -> None:
    os.kill(os.getpid(), signal.SIGKILL)


_leaked: list[bytes] = []


@jobs.handler(name="leak", queue="slow", backoff=soon)
def leak(order: int, n: int, megabytes: int) -> str:
    _leaked.append(b"x" * (megabytes << 20))
    return work(order, n)


@jobs.handler(name="join", queue="bulk", backoff=soon)
def join(order: int, n: int) -> list[Any]:
    return [work(order, n), *jobs.current().results]


@jobs.handler(name="credit", queue="ledger", atomic=True, backoff=soon)
def credit(order: int, n: int, seconds: float = 0, account: int | None = None) -> str:
    if account is not None:
        Account.objects.filter(pk=account).update(balance=F("balance") + 1)
    return Effect.objects.create(order=order, n=n, run=work(order, n, seconds)).run


@jobs.handler(name="spoiled", queue="ledger", atomic=True, backoff=soon)
def spoiled(order: int, n: int) -> str:
    run = credit(order, n)
    if jobs.current().attempt == 1:
        raise LookupError("The first attempt fails on purpose, after its write.")
    return run


@jobs.handler(name="fan", queue="ledger", atomic=True, backoff=soon)
def fan(order: int, n: int, width: int) -> str:
    """Adds `width` children to its flow, and a job that waits for them."""
    children = plain.enqueue_many({"order": order, "n": n + 1 + i} for i in range(width))
    join.using(after=children).enqueue(order, n + 1 + width)
    return credit(order, n)


@jobs.handler(name="tick", queue="bulk", backoff=soon)
def tick() -> None:
    pass


jobs.schedule(tick, every=terms.TICK, overlap=True, catch_up=True)

# The new release renames a handler, and adds one on a queue that old workers have never heard of.
if RELEASE == "old":
    changing = [jobs.handler(name="legacy", queue="bulk", backoff=soon)(work)]
else:
    jobs.queue("fresh", lease=terms.LEASE)
    changing = [
        jobs.handler(name="renamed", queue="bulk", former_names=["legacy"], backoff=soon)(work),
        jobs.handler(name="novel", queue="fresh", backoff=soon)(work),
    ]
