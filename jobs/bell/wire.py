"""What a ring and a knock send to Redis."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from django.conf import settings

from jobs.bell.places import own_rq_queue, pending_marker, token_list

if TYPE_CHECKING:
    from redis import Redis

# The tokens: a job has committed, or one is about to.
RING, KNOCK = b"ring", b"knock"
# Whoever took the last RQ job is still lingering for at least this long.
AWAKE = 0.25


class Wire:
    """One process's line to one Redis. One thread uses it at a time."""

    def __init__(self, client: "Redis") -> None:
        self._client = client
        self._awake_until: dict[str, float] = {}
        # Between rings the connection is kept at hand, open, for one knock.
        self._held: Any = None
        self._knocks: dict[str, list[bytes]] = {}
        self._has_knocked = False

    def ring(self, queue: str) -> None:
        client, tokens = self._client, token_list(queue)
        self._return_connection()
        if client.lpush(tokens, RING) != 1:  # One unheard token is enough.
            client.ltrim(tokens, 0, 0)
        if time.monotonic() > self._awake_until.get(queue, 0):
            wake_rq_workers(queue, client)
            self._awake_until[queue] = time.monotonic() + AWAKE
        self._held = client.connection_pool.get_connection()
        self._knocks[queue] = self._held.pack_command("LPUSH", tokens, KNOCK)

    def knock(self, queue: str) -> bool:
        """It cannot block: the socket is open and empty, and the reply is left for the ring."""
        # On a connection that has been closed, redis-py would first connect.
        if self._has_knocked or queue not in self._knocks or self._held._sock is None:
            return False
        self._has_knocked = True
        with suppress(Exception):
            self._held.send_packed_command(self._knocks[queue], check_health=False)
        return True

    def _return_connection(self) -> None:
        if self._has_knocked:
            self._has_knocked = False
            with suppress(Exception):  # Redis may have closed it for being idle. The pool mends it.
                self._held.read_response()
        if self._held:
            self._client.connection_pool.release(self._held)


def wake_rq_workers(queue: str, client: "Redis") -> None:
    """See that one dispatch job waits for our workers, and one for stock ones if they may help."""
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
        if is_first or not length:  # A marker outlives a job that a dying worker took.
            rq_queue.enqueue(function, queue, job_timeout=-1, result_ttl=60, failure_ttl=3600)
