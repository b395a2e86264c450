"""The engine's way to PostgreSQL. Nothing here relies on session state, so poolers are safe."""

import os
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from django.db import InterfaceError, OperationalError, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.transaction import Atomic, non_atomic_requests
from django.db.transaction import atomic as django_atomic
from psycopg.pq import TransactionStatus

from jobs.conf import setting

View = TypeVar("View", bound=Callable[..., Any])

# A queue's tables swing between empty and huge faster than their statistics follow, and every
# statement of the engine is meant to walk an index.
PLANS = """
SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off;
SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;
SET LOCAL max_parallel_workers_per_gather = 0;
"""
# A worker neither waits long for a lock nor, if it freezes, keeps one for long.
PATIENCE = "SET LOCAL lock_timeout = '2s'; SET LOCAL idle_in_transaction_session_timeout = '5s';"

# The database is away, busy or in the way. The same statement may succeed later.
TRANSIENT = (OperationalError, InterfaceError)
_OPEN = (TransactionStatus.INTRANS, TransactionStatus.INERROR)


def alias() -> str:
    return str(setting("DATABASE"))


def connection() -> BaseDatabaseWrapper:
    return connections[alias()]


def query(sql: str, /, **parameters: object) -> list[Any]:
    """Run one or more statements in one round trip and return the rows of the last."""
    return _query(connection(), sql, parameters)


def query_at_once(sql: str, /, **parameters: object) -> list[Any]:
    """`query`, committed now even if the caller has a transaction open."""
    blocks = connection().atomic_blocks
    if not blocks or blocks[0]._from_testcase:  # type: ignore[attr-defined]
        return query(sql, **parameters)
    with closing(connections.create_connection(alias())) as apart:
        return _query(apart, sql, parameters)


def _query(database: BaseDatabaseWrapper, sql: str, parameters: dict[str, object]) -> list[Any]:
    database.close_if_health_check_failed()
    database.ensure_connection()
    with (
        database.wrap_database_errors,
        database.make_cursor(psycopg.ClientCursor(database.connection)) as wrapper,  # type: ignore[arg-type]
    ):
        wrapper.execute(sql, parameters)  # type: ignore[arg-type]
        cursor = wrapper.cursor
        while cursor.nextset():
            pass
        return list(cursor.fetchall()) if cursor.pgresult.nfields else []


def tuned_query(sql: str, /, **parameters: object) -> list[Any]:
    """`query` on index plans. Inside a transaction, that is up to whoever opened it."""
    return query(sql if connection().in_atomic_block else PLANS + sql, **parameters)


def atomic(*, savepoint: bool = True) -> Atomic:
    return django_atomic(using=alias(), savepoint=savepoint)


def non_atomic(view: View) -> View:
    """Exempt a view from ATOMIC_REQUESTS, so that its queries are tuned and its batches commit."""
    for name in connections:
        view = non_atomic_requests(name)(view)
    return view


@contextmanager
def transaction() -> Iterator[None]:
    """A short transaction of the engine's. It joins one that is open, and leaves that untuned."""
    is_outermost = not connection().in_atomic_block
    with atomic(savepoint=False):
        if is_outermost:
            query(f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {PLANS} {PATIENCE}")
        yield


def numbers(values: Iterable[int]) -> str:
    """An array literal. For thousands of ids this is several times faster than adapting a list."""
    return f"{{{str(list(values))[1:-1]}}}"


def is_left_open(database: BaseDatabaseWrapper) -> bool:
    """Whether what is written on this connection from here on would wait for a commit."""
    raw = database.connection
    return raw is not None and (not database.autocommit or raw.pgconn.transaction_status in _OPEN)


def sever(database: BaseDatabaseWrapper) -> None:
    """Cut another thread's connection: its transaction ends, and a call that hangs on it fails."""
    with (
        suppress(AttributeError, OSError, psycopg.Error),  # It is closed already.
        socket.socket(fileno=os.dup(database.connection.fileno())) as line,
    ):
        line.shutdown(socket.SHUT_RDWR)


def check_connections() -> None:
    """Have this thread's connections tested, and renewed if dropped, before their next use."""
    for database in connections.all(initialized_only=True):
        if not database.in_atomic_block:
            database.health_check_enabled, database.health_check_done = True, False


def discard_connections() -> None:
    """Close this thread's connections, in whatever state an interruption left them."""
    for database in connections.all(initialized_only=True):
        database.in_atomic_block = database.closed_in_transaction = False
        with suppress(Exception):
            database.close()
