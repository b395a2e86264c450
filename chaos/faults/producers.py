"""Faults of the process that enqueues, and jobs that are faults themselves."""

import signal

import psutil

from chaos.faults.scene import Scene
from chaos.load import producer
from chaos.rig.host import send
from chaos.rig.waiting import living, wait_for


def kill_producer(scene: Scene) -> bool:
    with scene.producing:
        return bool(_signal(scene, signal.SIGKILL))


def kill_producer_before_the_bell(scene: Scene) -> bool:
    with scene.producing:
        victim = _signal(scene, producer.DIE_AFTER_COMMIT)
        return bool(victim) and wait_for(lambda: not living(victim), 20)


def poison_job(scene: Scene) -> bool:
    """A job that kills every worker that runs it."""
    return _order(scene, producer.POISON, "poison")


def leaking_job(scene: Scene) -> bool:
    """A job that takes its worker past --max-memory."""
    return _order(scene, producer.LEAK, "leak")


def _order(scene: Scene, request: signal.Signals, kind: str) -> bool:
    count = "SELECT count(*) FROM load_order WHERE kind = %s"
    with scene.producing:
        _signal(scene, request)
        return wait_for(lambda: scene.site.database.value(count, kind), 20, interval=0.5)


def _signal(scene: Scene, number: signal.Signals) -> list[psutil.Process]:
    parent = scene.site.producer
    assert parent
    wait_for(lambda: living(parent.family()[1:]), 20)
    send(victim := living(parent.family()[1:]), number)
    return victim
