"""The kinds of order. Each enqueues its jobs, and returns how many it must come to."""

from collections.abc import Callable
from random import Random
from time import monotonic
from typing import Any

import jobs
from chaos.load import handlers, terms

Kind = Callable[[int, Random], int]


def _many(order: int, count: int, **more: object) -> list[dict[str, Any]]:
    return [{"order": order, "n": n, **more} for n in range(count)]


def bulk_of(count: int) -> Kind:
    def bulk(order: int, chance: Random) -> int:
        return len(handlers.plain.enqueue_many(_many(order, count)))

    return bulk


def single(order: int, chance: Random) -> int:
    handlers.plain.enqueue(order, 0)
    return 1


def slow(order: int, chance: Random) -> int:
    """Slow jobs among quick ones, so that batches are handed back and faults find work running."""
    for n in range(4):
        handlers.plain.using(queue="slow").enqueue(order, n, chance.uniform(0.2, 1.8))
    handlers.plain.using(priority=5).enqueue(order, 4, 0.3)
    handlers.overrun.enqueue(order, 5, 60)
    return 6


def ledger(order: int, chance: Random) -> int:
    credits_ = _many(order, 60)
    for one in chance.sample(credits_, 6):
        one["account"] = chance.randrange(terms.ACCOUNTS)
    chance.choice(credits_)["seconds"] = chance.uniform(0.1, 0.8)
    handlers.credit.enqueue_many(credits_)
    handlers.spoiled.enqueue(order, 60)
    return 61


def troubled(order: int, chance: Random) -> int:
    wait = chance.uniform(0.2, 2)
    handlers.flaky.enqueue(order, 0)
    handlers.patient.enqueue(order, 1, not_before=monotonic() + wait)
    handlers.delayed.using(run_after=wait).enqueue(order, 2, not_before=monotonic() + wait)
    return 3


def keyed(order: int, chance: Random) -> int:
    return int(not handlers.keyed.enqueue(order, 0, key=chance.randrange(25)).is_duplicate)


def graph(order: int, chance: Random) -> int:
    """A random graph across queues, and a fan-out that is made at run time."""
    with jobs.flow("graph"):
        made = [
            handlers.plain.using(queue="slow").enqueue(order, 0, chance.uniform(0, 0.4)),
            handlers.credit.enqueue(order, 1),
            handlers.flaky.enqueue(order, 2),
        ]
        for n in range(3, 8):
            made.append(handlers.join.using(after=chance.sample(made, 2)).enqueue(order, n))
        width = chance.randint(0, 60)
        handlers.fan.using(after=made[-1]).enqueue(order, 8, width)
    return 10 + width


def failure(order: int, chance: Random) -> int:
    with jobs.flow("failure"):
        before = [handlers.doomed.enqueue(order, 0), handlers.plain.enqueue(order, 1)]
        stranded = handlers.stranded.using(after=before).enqueue(order, 2)
        handlers.join.using(after=[*before, stranded], on_failure="run").enqueue(order, 3)
    return 4


def limited(order: int, chance: Random) -> int:
    """A burst that is more than one of the limits allows at once."""
    queue, group, count, seconds = chance.choice(
        [
            ("narrow", None, 12, chance.uniform(0.05, 0.3)),
            ("metered", None, terms.RATE + 8, chance.choice([0, 0.04])),
            ("grouped", f"g{chance.randrange(3)}", terms.GROUP_RATE + 4, chance.choice([0, 0.15])),
            ("ordered", f"g{chance.randrange(3)}", 8, chance.choice([0, 0.08])),
        ]
    )
    handler = handlers.plain.using(queue=queue, group=group)
    return len(handler.enqueue_many(_many(order, count, seconds=seconds)))


def changing(order: int, chance: Random) -> int:
    for n, handler in enumerate(handlers.changing):
        handler.using(run_after=chance.uniform(0, 3)).enqueue(order, n)
    return len(handlers.changing)


def poison(order: int, chance: Random) -> int:
    handlers.poison.enqueue(order, 0)
    return 1


def leak(order: int, chance: Random) -> int:
    handlers.leak.enqueue(order, 0, megabytes=400)
    return 1


def probe(order: int, chance: Random) -> int:
    handlers.plain.using(queue="probe").enqueue(order, 0)
    return 1


# What the producer places each second, in a shuffled order.
ROUND: list[Kind] = [bulk_of(300), slow, ledger, troubled, keyed, graph, failure, changing]
ROUND += [limited, limited, single, single, single]
