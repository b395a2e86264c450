"""The RQ job through which a stock `manage.py rqworker` drains a queue of ours."""

import threading
from contextlib import suppress
from time import monotonic

from redis import RedisError

from jobs import bell, conf
from jobs.worker import heartbeat
from jobs.worker.board import Board
from jobs.worker.listener import relay
from jobs.worker.loop import Loop
from jobs.worker.watchdog import Watchdog

# It claims for this long at most, so that the host's own RQ jobs get their turn.
TIME_SLICE = 10.0
LINGER = 0.5


def dispatch(queue: str) -> None:
    client = bell.connect(queue)
    client.delete(bell.pending_marker(queue))
    loop = Loop(heartbeat.new_name(), [queue], Board(conf.setting("THREADS")))
    began = monotonic()

    def end_the_slice() -> None:
        if monotonic() - began > TIME_SLICE or monotonic() - loop.busy_at > LINGER:
            loop.stop()

    def listen() -> None:
        with suppress(RedisError):
            while not loop.is_stopping:
                relay(client, loop, [queue])

    threading.Thread(target=listen, name="bell listener", daemon=True).start()
    with Watchdog(loop, end_the_slice):
        loop.run()
    if loop.leaves_work():
        bell.wake_rq_workers(queue, client)
