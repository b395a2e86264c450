"""Telling workers through Redis that a queue has work. It is only a hint, and never waited for.

A ring pushes a token to the list that lingering dispatchers block on, and sees to it that one RQ
job is waiting to wake a worker that is not lingering.
"""

import atexit
import logging
import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from django.conf import settings

from jobs import db
from jobs.declare import registry

if TYPE_CHECKING:
    import rq
    from redis import Redis

logger = logging.getLogger(__name__)

# Rings that come faster than this are sent as one.
COALESCE = 0.005


def ring_on_commit(queues: Iterable[str]) -> None:
    database = db.connection()
    if database.in_atomic_block or database.get_autocommit():
        for queue in queues:
            database.on_commit(partial(ring, queue))


def ring(queue: str) -> None:
    _ringer.add(queue)


def server_of(queue: str) -> str:
    """The entry of RQ_QUEUES whose Redis carries this queue's bell."""
    return queue if queue in getattr(settings, "RQ_QUEUES", {}) else "default"


def connect(server: str) -> "Redis":
    from django_rq.connection_utils import get_connection

    client: Redis = get_connection(server)
    options = client.connection_pool.connection_kwargs
    options["socket_timeout"] = options.get("socket_timeout") or 5
    if "{" in _key():
        from jobs import cluster

        cluster.follow_slot(client, _key(), settings.RQ_QUEUES[server].get("CLUSTER_NODES", ()))
    return client


def answers() -> bool:
    """Whether every Redis that carries a bell answers within a second."""
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    hurry = {"socket_timeout": 1, "socket_connect_timeout": 1, "retry": Retry(NoBackoff(), 0)}
    try:
        for server in {server_of(queue) for queue in registry.queue_names()}:
            with connect(server) as client:
                client.connection_pool.connection_kwargs.update(hurry)
                client.ping()
    except Exception:
        return False
    return True


def token_list(queue: str) -> str:
    return _key("bell", queue)


def pending_marker(rq_queue: str) -> str:
    """Exists while a dispatch job waits in this RQ queue."""
    return _key("pending", rq_queue)


def own_rq_queue(queue: str, client: "Redis") -> "rq.Queue":
    """What `jobs worker` listens to. A host's RQ jobs stay with the host's own workers."""
    import rq

    return rq.Queue(f"waybill-{queue}", connection=client, serializer="json")


def _key(*parts: str) -> str:
    # Under RQ's prefix, so that in a cluster one hash tag keeps all keys in one slot.
    from rq.defaults import RQ_KEY_PREFIX

    return ":".join([RQ_KEY_PREFIX, "waybill", *parts])


class Ringer:
    """Rings from a thread of its own, so that a slow or absent Redis costs callers nothing."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._wanted: set[str] = set()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._is_sending = self._is_away = False
        self._clients: dict[str, Redis] = {}
        self._woken_until: dict[str, float] = {}

    def add(self, queue: str) -> None:
        with self._changed:
            self._wanted.add(queue)
            self._changed.notify_all()
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="bell", daemon=True)
                with suppress(RuntimeError):  # The interpreter is exiting; polling finds the job.
                    self._thread.start()

    def flush(self) -> None:
        """Give the last rings of a short-lived process a moment to leave."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._is_away or not (self._wanted or self._is_sending), timeout=0.25
            )

    def _run(self) -> None:
        while True:
            with self._changed:
                self._is_sending = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._wanted)
                queues, self._wanted, self._is_sending = self._wanted, set(), True
            failures = [error for queue in queues if (error := self._try(queue))]
            if failures and not self._is_away:
                logger.warning("Redis is away, so workers must poll (%s).", failures[0])
            self._is_away = bool(failures)
            time.sleep(0.25 if failures else COALESCE)

    def _try(self, queue: str) -> str:
        server = server_of(queue)
        try:
            if server not in self._clients:
                self._clients[server] = connect(server)
            client = self._clients[server]
            push_token(queue, client)
            # Whoever took the last RQ job is still lingering.
            if time.monotonic() > self._woken_until.get(queue, 0):
                wake_rq_workers(queue, client)
                self._woken_until[queue] = time.monotonic() + 0.25
        except Exception as error:
            self._clients.pop(server, None)
            return type(error).__name__
        return ""


def push_token(queue: str, client: "Redis") -> None:
    if client.lpush(token_list(queue), 1) != 1:  # One unheard token is enough.
        client.ltrim(token_list(queue), 0, 0)


def wake_rq_workers(queue: str, client: "Redis") -> None:
    wakers = {"jobs.worker.listener.dispatch": own_rq_queue(queue, client)}
    if queue in settings.RQ_QUEUES:
        from django_rq import get_queue

        stock = get_queue(queue, connection=client, is_async=True, commit_mode="auto")
        wakers["jobs.worker.stock.dispatch"] = stock
    with client.pipeline(transaction=False) as pipeline:
        for rq_queue in wakers.values():
            pipeline.set(pending_marker(rq_queue.name), 1, nx=True)
            pipeline.llen(rq_queue.key)
        answers: list[Any] = pipeline.execute()
    for (function, rq_queue), is_first, length in zip(
        wakers.items(), answers[::2], answers[1::2], strict=True
    ):
        if is_first or not length:
            rq_queue.enqueue(function, queue, job_timeout=-1, result_ttl=60, failure_ttl=3600)


_ringer = Ringer()
os.register_at_fork(after_in_child=_ringer.reset)
atexit.register(_ringer.flush)
