"""The program that a supervisor starts for each worker."""

import gc
import json
import logging
import os
import signal
import sys
import threading
from dataclasses import dataclass
from time import monotonic

import django
import psutil

from jobs import db
from jobs.states import Stage
from jobs.worker import heritage
from jobs.worker.board import IS_RETIRING, Board

logger = logging.getLogger("jobs")

# Ends the grace period at once.
HURRY = signal.SIGUSR1


@dataclass(frozen=True)
class Orders:
    """What a supervisor tells a new worker, as JSON on its command line."""

    name: str
    queues: list[str]
    threads: int
    grace: float
    max_memory_mb: float
    # It runs suspects, one at a time, and exits when there are none.
    is_solo: bool
    board_descriptor: int
    supervisor_pid: int


def main(orders: Orders) -> None:
    has_started = threading.Event()
    threading.Thread(target=_end_if_orphaned, args=(orders, has_started), daemon=True).start()
    django.setup()
    prepare()
    from jobs.worker import listener
    from jobs.worker.loop import Loop
    from jobs.worker.runner import Runner
    from jobs.worker.watchdog import Watchdog

    board = Board(orders.threads * len(orders.queues), orders.board_descriptor)
    loop = Loop(orders.name, orders.queues, board, Stage.SUSPECT if orders.is_solo else Stage.READY)
    signal.signal(signal.SIGTERM, lambda *_: loop.stop(orders.grace))
    signal.signal(signal.SIGINT, lambda *_: loop.stop(orders.grace))
    signal.signal(HURRY, lambda *_: loop.stop(0))
    process = psutil.Process()

    def mind_the_process() -> None:
        if os.getppid() != orders.supervisor_pid:
            loop.stop(min(orders.grace, 3))
        elif orders.is_solo and monotonic() - loop.busy_at > 2:
            loop.stop()
        elif loop.has_run_jobs and not loop.is_stopping:
            megabytes = process.memory_info().rss / 2**20
            if megabytes > orders.max_memory_mb:
                logger.warning("Worker %s uses %d MB, and is replaced.", orders.name, megabytes)
                board.header[IS_RETIRING] = 1
                loop.stop()

    report = threading.excepthook

    def end_with_a_vital_thread(death: threading.ExceptHookArgs) -> None:
        """Without it jobs would hang in silence, as after a MemoryError. A new process heals."""
        try:
            report(death)
        finally:
            if isinstance(death.thread, Runner | Watchdog | listener.Listener):
                os._exit(1)

    threading.excepthook = end_with_a_vital_thread
    # What start-up made stays for good, so the collector need not look at it again.
    gc.freeze()
    gc.set_threshold(20_000)
    listeners = [] if orders.is_solo else listener.listen(loop)
    has_started.set()
    with Watchdog(loop, mind_the_process):
        loop.run()
    for one in listeners:
        one.sign_off()


def prepare() -> None:
    """What the supervisor and its workers both need: a log, and connections that notice silence."""
    if not logging.getLogger("jobs").hasHandlers():
        level = logging.WARNING if os.environ.get(heritage.QUIET) else logging.INFO
        logging.basicConfig(level=level, format="%(asctime)s %(levelname)s %(message)s")
        logging.getLogger("httpx").setLevel(logging.WARNING)  # It logs whole URLs.
    options = db.connection().settings_dict["OPTIONS"]
    patience = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 2}
    options.update({**patience, "tcp_user_timeout": 15_000, **options})


def _end_if_orphaned(orders: Orders, has_started: threading.Event) -> None:
    """Start-up can be slow, or hang in a host's imports, and the watchdog comes only after it."""
    while not has_started.wait(0.1):
        if os.getppid() != orders.supervisor_pid:
            os._exit(0)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    main(Orders(**json.loads(sys.argv[1])))
