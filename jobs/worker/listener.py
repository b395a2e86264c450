"""The RQ worker inside `jobs worker`. Its job wakes a dispatcher, then lingers for more rings."""

import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic, sleep, time
from typing import Any

import rq
from redis import Redis, RedisError
from rq.exceptions import StopRequested
from rq.timeouts import TimerDeathPenalty

from jobs import bell
from jobs.worker.loop import Loop

# An RQ job costs some twenty round trips and a token costs one, so stay on the list for a while.
LINGER = 60.0

_quiet = logging.Logger("rq")  # noqa: LOG001
_quiet.disabled = True


def dispatch(queue: str) -> None:
    """The RQ job."""
    listener = threading.current_thread()
    if isinstance(listener, Listener):
        listener.dispatch(queue)


def listen(loop: Loop) -> list["Listener"]:
    """Start a listener for each Redis that carries a bell of the loop's queues."""
    listeners = [Listener(loop, server, queues) for server, queues in _by_server(loop).items()]
    for listener in listeners:
        listener.start()
    return listeners


def _by_server(loop: Loop) -> dict[str, list[str]]:
    servers: dict[str, list[str]] = {}
    for queue in loop.dispatchers:
        servers.setdefault(bell.server_of(queue), []).append(queue)
    return servers


def relay(client: Redis, loop: Loop, queues: Sequence[str]) -> bool:
    """Wait a second for a token and pass it to the loop. False if none came."""
    lists = {bell.token_list(queue).encode(): queue for queue in queues}
    popped: Any = client.blpop(list(lists), timeout=1)
    if popped:
        key, token = popped
        loop.wake(lists[key], is_early=token == bell.KNOCK)
        sleep(0.002)  # Going back to the list at once would keep the GIL from the loop.
    return bool(popped)


class Listener(threading.Thread):
    """Runs an RQ worker, and a fresh one whenever Redis has been away or has forgotten it."""

    def __init__(self, loop: Loop, server: str, queues: Sequence[str]) -> None:
        super().__init__(name=f"rq {server}", daemon=True)
        self._loop, self._server, self._queues = loop, server, queues
        self._worker: ThreadWorker | None = None

    def run(self) -> None:
        while not self._loop.is_stopping:
            with suppress(Exception), bell.connect(self._server) as client:
                queues = [bell.own_rq_queue(queue, client) for queue in self._queues]
                self._worker = ThreadWorker(
                    queues, connection=client, serializer="json", worker_ttl=18
                )
                self._loop.hears_redis = True
                self._worker.work()
            self._loop.hears_redis = False
            sleep(0.5)

    def dispatch(self, queue: str) -> None:
        """Wake the loop, then pass it tokens until none has come for `LINGER` seconds."""
        assert self._worker
        client = self._worker.connection
        self._loop.wake(queue)
        client.delete(bell.pending_marker(bell.own_rq_queue(queue, client).name))
        if job := rq.get_current_job():  # Should this process die, nobody else would remove it.
            client.expire(job.key, 86_400)
        rang_at = beat_at = monotonic()
        while monotonic() - rang_at < LINGER and not self._loop.is_stopping:
            if relay(client, self._loop, self._queues):
                rang_at = monotonic()
            if monotonic() - beat_at > 5:
                beat_at = monotonic()
                self._worker.heartbeat()

    def sign_off(self) -> None:
        """Leave RQ's registry, if Redis answers at once."""
        if self._worker and self._loop.hears_redis:
            leaving = threading.Thread(target=self._worker.teardown, daemon=True)
            leaving.start()
            leaving.join(0.2)


class ThreadWorker(rq.SimpleWorker):
    """RQ's worker without what needs a main thread, and without its minute-long reconnection."""

    death_penalty_class = TimerDeathPenalty

    def bootstrap(self, *args: Any, **kwargs: Any) -> None:
        self.log = _quiet
        self.register_birth()  # type: ignore[no-untyped-call]

    def _install_signal_handlers(self) -> None:
        pass

    def run_maintenance_tasks(self) -> None:
        """A dispatch job that was cut off is no failure, so it is dropped before RQ reports it."""
        for queue in self.queues:
            self.connection.zremrangebyscore(queue.started_job_registry.key, 0, time())
        super().run_maintenance_tasks()  # type: ignore[no-untyped-call]

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        try:
            if not self.connection.hexists(self.key, "birth"):
                raise StopRequested
            super().heartbeat(timeout, pipeline)
        except RedisError:
            raise StopRequested from None

    def teardown(self) -> None:
        with suppress(RedisError):
            self.register_death()  # type: ignore[no-untyped-call]
