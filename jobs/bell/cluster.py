"""Redis Cluster, where a hash tag in RQ's prefix puts all keys in one slot, on one node."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from redis import Redis, RedisError, ResponseError
from redis.crc import key_slot

from jobs.bell.places import hurry

Address = tuple[str, int]

# By the configured node: the cluster's nodes as last seen, to ask when that one is gone.
_known: dict[Address, list[Address]] = {}


def follow_slot(client: Redis, key: str, more_nodes: Iterable[Address] = ()) -> None:
    """Point a client that has not connected yet at the present owner of the key's slot."""
    options = client.connection_pool.connection_kwargs
    if "host" not in options:
        return
    configured = options["host"], options.get("port", 6379)
    slot = key_slot(key.encode())
    for host, port in [configured, *_known.get(configured, []), *more_nodes]:
        with suppress(RedisError):
            ranges = _ask(client, host, port)
            nodes = [_address(node, host) for _, _, *holders in ranges for node in holders]
            _known[configured] = list(dict.fromkeys(nodes))
            for first, last, owner, *_ in ranges:
                if first <= slot <= last:
                    options["host"], options["port"] = _address(owner, host)
            return


def _ask(client: Redis, host: str, port: int) -> list[Any]:
    pool = client.connection_pool
    options = {**pool.connection_kwargs, **hurry(), "host": host, "port": port}
    connection: Any = pool.connection_class(**options)
    try:
        connection.send_command("CLUSTER", "SLOTS")
        return list(connection.read_response())
    except ResponseError:  # It is not part of a cluster.
        return []
    finally:
        connection.disconnect()


def _address(node: list[Any], asked: str) -> Address:
    """A node that gives no host means the one by which it was reached."""
    return (node[0] or b"").decode() or asked, node[1]
