"""Places a round of orders every second, and rolls some back. Run as a program.

It forks the process that does the work, so that one which is killed is replaced at no cost.
"""

import json
import os
import secrets
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from random import Random
from time import monotonic, sleep

import django
from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import Sum

from chaos import witness

DIE_AFTER_COMMIT, POISON, LEAK = signal.SIGUSR1, signal.SIGUSR2, signal.SIGHUP
PROBES = 9
BACKLOG = 500
FLOOD = 10_000

_asked: set[int] = set()


def produce(seed: int, began: float, total: int, seconds: float) -> None:
    from chaos.load import orders
    from chaos.load.models import Order
    from jobs.models import Outbox

    while True:
        number = int(monotonic() - began)
        chance = Random(f"{seed} round {number}")
        kinds = chance.sample(orders.ROUND, len(orders.ROUND))
        if Outbox.objects.exclude(queue="bulk")[BACKLOG:].exists():  # The run must end some day.
            kinds = [orders.single]
        for turn, kind in enumerate(kinds, start=1):
            sleep(max(began + number + turn / len(kinds) - monotonic(), 0))
            for request, special in [(POISON, orders.poison), (LEAK, orders.leak)]:
                if request in _asked:
                    place(special, number, chance)
                    _asked.remove(request)
            if chance.random() < 0.15:
                place(kind, number, chance, roll_back=True)
            place(kind, number, chance)
        # Plain jobs make up for the rounds that an outage cost.
        due = int(total * min((number + 1) / seconds, 1))
        if (owed := due - Order.objects.aggregate(jobs=Sum("size"))["jobs"]) > 0:
            place(orders.bulk_of(min(owed, 5000)), number, chance)


def place(
    kind: Callable[[int, Random], int], round_: int, chance: Random, *, roll_back: bool = False
) -> None:
    from chaos.load.models import Order

    order, opened = secrets.randbits(62), monotonic()
    with transaction.atomic():
        if DIE_AFTER_COMMIT in _asked:  # This hook comes before the one that rings the bell.
            transaction.on_commit(partial(os.kill, os.getpid(), signal.SIGKILL))
        Order.objects.create(id=order, kind=kind.__name__, round=round_, size=kind(order, chance))
        transaction.set_rollback(roll_back)
    if roll_back:
        witness.note("rolled-back", order)
    else:
        witness.note("committed", order, kind.__name__, opened, monotonic())


def keep_producing(seed: int, began: float) -> None:
    for request in (DIE_AFTER_COMMIT, POISON, LEAK):
        signal.signal(request, lambda number, _: _asked.add(number))
    while child := os.fork():
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)
    while True:  # Only the database may fail it. An error from Redis would end the process.
        with suppress(OperationalError, InterfaceError):
            produce(seed, began, *json.loads(os.environ.get("CHAOS_PACE", "[0, 1]")))
        connection.close()
        sleep(0.2)


def probe() -> None:
    from chaos.load import orders

    for _ in range(PROBES):
        place(orders.probe, 0, Random(0))
        sleep(0.06)


def flood(total: int) -> None:
    """Every second, a round and 10,000 plain jobs, but never more than the workers keep up with."""
    from chaos.load import orders
    from jobs.models import Outbox

    for number in range(total // FLOOD):
        began = monotonic()
        for kind in [orders.bulk_of(FLOOD), *orders.ROUND]:
            place(kind, number, Random(f"{number} {kind.__name__}"))
        while monotonic() - began < 1 or Outbox.objects.all()[1000:].exists():
            sleep(0.1)


if __name__ == "__main__":
    django.setup()
    if sys.argv[1] == "probe":
        probe()
    elif sys.argv[1] == "flood":
        flood(int(sys.argv[2]))
    else:
        keep_producing(int(sys.argv[1]), float(sys.argv[2]))
