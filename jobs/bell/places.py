"""Which Redis carries a queue's bell, and under which keys."""

from typing import TYPE_CHECKING

from django.conf import settings

from jobs.declare import registry

if TYPE_CHECKING:
    import rq
    from redis import Redis


def server_of(queue: str) -> str:
    """The entry of RQ_QUEUES whose Redis carries this queue's bell."""
    return queue if queue in getattr(settings, "RQ_QUEUES", {}) else "default"


def connect(server: str) -> "Redis":
    """A client with a pool of its own, which has not connected yet."""
    from django_rq.connection_utils import get_connection
    from redis import ConnectionPool, Redis

    client: Redis = get_connection(server)
    if "USE_REDIS_CACHE" in settings.RQ_QUEUES[server]:  # That pool is the host's.
        pool = client.connection_pool
        client = Redis.from_pool(ConnectionPool(pool.connection_class, **pool.connection_kwargs))
    options = client.connection_pool.connection_kwargs
    options["socket_timeout"] = options.get("socket_timeout") or 5
    if "{" in _key():
        from jobs.bell import cluster

        cluster.follow_slot(client, _key(), settings.RQ_QUEUES[server].get("CLUSTER_NODES", ()))
    return client


def answers() -> bool:
    """Whether every Redis that carries a bell answers within a second."""
    try:
        for server in {server_of(queue) for queue in registry.queue_names()}:
            with connect(server) as client:
                client.connection_pool.connection_kwargs.update(hurry())
                client.ping()
    except Exception:
        return False
    return True


def hurry() -> dict[str, object]:
    """The options of a connection that gives up after a second."""
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    return {"socket_timeout": 1, "socket_connect_timeout": 1, "retry": Retry(NoBackoff(), 0)}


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
