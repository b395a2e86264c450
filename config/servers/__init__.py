"""Private PostgreSQL and Redis servers, for `up`, the tests and the benchmarks.

    with Postgres() as postgres, Redis() as redis:
        environment = {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url}

A server is reachable only by the user who started it, and never outlives the process that did.
"""

from .base import ServerError, free_port
from .child import Child
from .postgres import Postgres
from .redis import Redis

__all__ = ["Child", "Postgres", "Redis", "ServerError", "free_port"]
