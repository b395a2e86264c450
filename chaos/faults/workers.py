"""Faults of one host's workers and supervisor."""

import signal
from contextlib import suppress
from time import monotonic, sleep

import psutil

from chaos.faults.scene import Scene
from chaos.load import terms
from chaos.rig.host import GRACE, send
from chaos.rig.site import Freeze
from chaos.rig.waiting import living, wait_for

# The grace period, the supervisor's last call and last words, and room for a crowded machine.
EXIT_DEADLINE = GRACE + 3.5 + 8

_HOLDERS = """
SELECT array_agg(pid) FROM jobs_worker
WHERE name IN (SELECT worker FROM jobs_lease WHERE queue IN ('slow', 'ledger', 'narrow'))
"""


def kill_worker(scene: Scene) -> bool:
    send(victim := _busy_worker(scene), signal.SIGKILL)
    return bool(victim)


def kill_supervisor(scene: Scene) -> None:
    _busy_worker(scene)
    supervisor, *workers = scene.host.family()
    supervisor.kill()
    scene.host.start()
    _expect_exit(scene, workers, "Workers outlived their supervisor.")


def kill_host(scene: Scene) -> None:
    _busy_worker(scene)
    send(scene.host.family(), signal.SIGKILL)
    scene.host.start()


def freeze_worker(scene: Scene) -> bool:
    return _freeze(scene, _busy_worker(scene))


def freeze_supervisor(scene: Scene) -> bool:
    return _freeze(scene, scene.host.family()[:1])


def freeze_host(scene: Scene) -> bool:
    _busy_worker(scene)
    return _freeze(scene, scene.host.family())


def terminate_worker(scene: Scene) -> bool:
    send(victim := _busy_worker(scene), signal.SIGTERM)
    return bool(victim)


def terminate_host(scene: Scene) -> None:
    """As in a deploy, the next supervisor starts while the last one is still leaving."""
    _busy_worker(scene)
    leaving = scene.host.family()
    leaving[0].terminate()
    scene.host.start()
    _expect_exit(scene, leaving, "A host outlived its deadline after SIGTERM.")


def exhaust_memory(scene: Scene) -> bool:
    """For a while, every request for memory fails, wherever in the worker it is made."""
    victim = _busy_worker(scene)
    for worker in victim:
        with suppress(psutil.NoSuchProcess):
            before = worker.rlimit(psutil.RLIMIT_DATA)
            worker.rlimit(psutil.RLIMIT_DATA, (1 << 20, before[1]))
            sleep(scene.chance.uniform(1, 3))
            worker.rlimit(psutil.RLIMIT_DATA, before)
    return bool(victim)


def skew_clock(scene: Scene) -> None:
    """The host comes back with a wrong clock, and keeps it."""
    seconds = scene.chance.choice([-1, 1]) * scene.chance.choice([45, 3600, 86_400])
    scene.host.env["CHAOS_SKEW"] = str(seconds)
    terminate_host(scene)


def deploy(scene: Scene) -> None:
    """The first host to get here migrates and updates the producer. The other stays old a while."""
    site = scene.site
    with scene.producing:
        if site.deployed_at > monotonic():
            if not wait_for(lambda: site.migrate(CHAOS_RELEASE="new"), 120, interval=1):
                raise RuntimeError("The deploy's migrate never succeeded.")
            site.deployed_at = monotonic()
            site.start_load(scene.seed, CHAOS_RELEASE="new")
    scene.host.env["CHAOS_RELEASE"] = "new"
    terminate_host(scene)


def _busy_worker(scene: Scene) -> list[psutil.Process]:
    """A worker that holds a slow job if there soon is one, and otherwise any."""
    busy: list[psutil.Process] = []

    def is_up() -> bool:
        known = scene.site.database.value("SELECT array_agg(pid) FROM jobs_worker") or ()
        return any(worker.pid in known for worker in scene.host.workers())

    def look() -> bool:
        holders = scene.site.database.value(_HOLDERS) or ()
        busy[:] = [worker for worker in scene.host.workers() if worker.pid in holders]
        return bool(busy)

    wait_for(is_up, 60, interval=0.25)  # A host that is still starting has nothing to lose.
    wait_for(look, 1.5, interval=0.25)
    return (busy or scene.host.workers())[:1]


def _freeze(scene: Scene, processes: list[psutil.Process]) -> bool:
    began = monotonic()
    send(processes, signal.SIGSTOP)
    sleep(terms.LEASE + scene.chance.uniform(1, 2))
    scene.site.freezes.extend(Freeze(one.pid, began, monotonic()) for one in processes)
    send(processes, signal.SIGCONT)
    return bool(processes)


def _expect_exit(scene: Scene, processes: list[psutil.Process], complaint: str) -> None:
    if not wait_for(lambda: not living(processes), EXIT_DEADLINE):
        scene.site.complaints.append(("shutdown", f"{complaint} {living(processes)}"))
        send(processes, signal.SIGKILL)
