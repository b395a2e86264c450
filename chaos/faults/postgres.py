"""Faults of PostgreSQL, and of the way to it."""

from contextlib import ExitStack, suppress
from time import monotonic, sleep
from typing import Any

import psycopg

from chaos.faults.scene import Scene
from chaos.load import terms

OLD_TRANSACTION = "old transaction"

_KILL = f"""
SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()
  AND application_name <> '{OLD_TRANSACTION}'
"""


def crash_postgres(scene: Scene) -> None:
    scene.site.database.primary.kill()
    sleep(scene.chance.uniform(0, 1))
    scene.site.database.primary.start()


def restart_postgres(scene: Scene) -> None:
    scene.site.database.primary.restart()


def freeze_postgres(scene: Scene) -> None:
    scene.site.database.primary.freeze()
    sleep(scene.chance.uniform(0.5, terms.LEASE + 1))
    scene.site.database.primary.thaw()


def kill_connections(scene: Scene) -> bool:
    return bool(scene.site.database.value(_KILL))


def use_up_connections(scene: Scene) -> None:
    """Every connection is dropped, and others take each place that comes free."""
    database = scene.site.database
    until = monotonic() + scene.chance.uniform(1.5, 3)
    with ExitStack() as stack:
        first = stack.enter_context(database.primary.connect())
        hoard: list[psycopg.Connection[Any]] = []

        def take_all() -> None:
            with suppress(psycopg.OperationalError):
                while True:
                    hoard.append(stack.enter_context(database.primary.connect()))

        take_all()
        first.execute(f"{_KILL} AND pid <> ALL(%s)", [[one.info.backend_pid for one in hoard]])
        while monotonic() < until:
            take_all()
            sleep(0.05)


def drop_traffic(scene: Scene) -> None:
    """One host's traffic vanishes for longer than a lease, and then all arrives late."""
    relay = scene.site.database.relay
    relay.silence()
    sleep(terms.LEASE + scene.chance.uniform(0.5, 2))
    relay.restore()


def lose_answers(scene: Scene) -> None:
    """One host's statements commit, and it never hears that they did."""
    relay = scene.site.database.relay
    relay.silence(answers_only=True)
    sleep(scene.chance.uniform(0.3, 1.5))
    relay.cut()
    relay.restore()


def fail_over(scene: Scene) -> None:
    scene.site.database.fail_over()
