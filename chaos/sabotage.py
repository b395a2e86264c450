"""Breaking the engine on purpose, inside the harness's own processes, to test the audit."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from unittest import mock


def fencing() -> None:
    """A worker's report is believed whether or not it still holds the lease."""
    from jobs.store import leases

    release = leases.release

    def believe(reports: Sequence[Any], *rest: Any) -> set[int]:
        return release(reports, *rest).union(*(report.job_ids() for report in reports))

    mock.patch.object(leases, "release", believe).start()


def reconciler() -> None:
    """Nobody takes back the jobs of a worker that died."""
    mock.patch("jobs.worker.reconciler.Reconciler.turn", return_value=1).start()


def transactional_enqueue() -> None:
    """Jobs are committed at once, on a connection that is not the caller's."""
    from jobs import upkeep
    from jobs.store import insert

    enqueue, elsewhere = insert._enqueue, ThreadPoolExecutor(1)

    def apart(*arguments: Any) -> Any:
        elsewhere.submit(upkeep.check_connections)
        return elsewhere.submit(enqueue, *arguments).result()

    mock.patch.object(insert, "_enqueue", apart).start()


def limits() -> None:
    """A claim ignores what other leases are using."""
    from collections import Counter

    from jobs.store.limits import Usage

    mock.patch("jobs.store.limits._usage", return_value=Usage(0, 0, Counter(), Counter())).start()


def polling() -> None:
    """An idle worker never looks for work, so whatever it runs, the bell told it of."""
    mock.patch.multiple("jobs.worker.loop", ATTENTIVE=3600, RELAXED=3600).start()


def watchdog() -> None:
    """The thread that stops handlers dies, as it may when memory runs out."""
    mock.patch("jobs.worker.watchdog.Watchdog.run", side_effect=MemoryError).start()


# The last two are for tests of the bell and of a worker's threads, rather than of the audit.
KINDS: dict[str, Callable[[], None]] = {
    kind.__name__.replace("_", "-"): kind
    for kind in (fencing, reconciler, transactional_enqueue, limits, polling, watchdog)
}


def apply(name: str) -> None:
    if name:
        KINDS[name]()
