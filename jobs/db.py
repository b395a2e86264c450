"""The engine's way to PostgreSQL. Behind a pooler, it keeps no state in a session."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple, TypeVar
from weakref import WeakSet

import msgspec
import psycopg
from django.db import InterfaceError, OperationalError, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.transaction import Atomic, non_atomic_requests
from django.db.transaction import atomic as django_atomic
from psycopg.adapt import Transformer
from psycopg.types.array import ListDumper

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


class Session(NamedTuple):
    """What the engine knows of one connection to the server."""

    # No pooler is in between, so what is prepared or set stays with this client.
    is_direct: bool
    # `PLANS` hold for the whole session.
    is_tuned: bool
    # By statement. A cursor that repeats its statement skips psycopg's search for adapters.
    cursors: dict[str, psycopg.Cursor[Any]]


_dedicated: WeakSet[BaseDatabaseWrapper] = WeakSet()


def alias() -> str:
    """The entry of DATABASES that holds the jobs."""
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


def tuned_query(sql: str, /, **parameters: object) -> list[Any]:
    """`query` on index plans. Inside a transaction, that is up to whoever opened it."""
    return query(sql if connection().in_atomic_block else PLANS + sql, **parameters)


def hot_query(sql: str, /, *, tuned: bool = False, **parameters: object) -> list[Any]:
    """One statement whose planning costs more than its work, and whose plan suits any data.

    It is prepared unless a pooler is in between. With `tuned`, that takes a `dedicated` session.
    """
    database = connection()
    session = _session(database)
    if session.is_direct and (session.is_tuned or not tuned):
        # It is taken out while in use, as an execute wrapper or a signal handler may enqueue too.
        cursor = session.cursors.pop(sql, None) or psycopg.Cursor(database.connection)
        rows = _execute(database, cursor, sql, parameters, prepare=True)
        session.cursors[sql] = cursor
        return rows
    return tuned_query(sql, **parameters) if tuned else _query(database, sql, parameters)


@contextmanager
def dedicated() -> Iterator[None]:
    """Within the block, this thread's connection serves the engine alone."""
    database = connection()
    database.close()
    if not database.settings_dict["OPTIONS"].get("pool"):
        _dedicated.add(database)
    try:
        yield
    finally:
        _dedicated.discard(database)
        database.close()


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
    if is_outermost:
        _session(connection())  # A new one is tuned now, as a rollback would undo that later.
    with atomic(savepoint=False):
        if is_outermost:
            query(f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {PLANS} {PATIENCE}")
        yield


def numbers(values: Iterable[int]) -> str:
    """An array literal. For thousands of ids this is several times faster than adapting a list."""
    return f"{{{msgspec.json.encode(list(values)).decode()[1:-1]}}}"


def texts(values: Iterable[str]) -> str:
    """An array literal, for a list that is sent too often to be adapted each time."""
    return str(ListDumper(list, Transformer()).dump(list(values)) or b"", "utf-8")


def _session(database: BaseDatabaseWrapper) -> Session:
    raw = _open(database)
    if not hasattr(raw, "waybill_session"):
        # A pooler greets its clients with a process id of its own making.
        ((pid,),) = _query(database, "SELECT pg_backend_pid()", {})
        is_direct = pid == raw.info.backend_pid
        is_tuned = is_direct and database in _dedicated and not database.in_atomic_block
        if is_tuned:
            generic = "SET plan_cache_mode = force_generic_plan"
            _query(database, PLANS.replace(" LOCAL", "") + generic, {})
        raw.waybill_session = Session(is_direct, is_tuned, cursors={})
    session: Session = raw.waybill_session
    return session


def _open(database: BaseDatabaseWrapper) -> Any:
    database.close_if_health_check_failed()
    database.ensure_connection()
    return database.connection


def _query(database: BaseDatabaseWrapper, sql: str, parameters: dict[str, object]) -> list[Any]:
    cursor = psycopg.ClientCursor(_open(database))
    return _execute(database, cursor, sql, parameters, prepare=False)


def _execute(
    database: BaseDatabaseWrapper,
    cursor: psycopg.Cursor[Any],
    sql: str,
    parameters: dict[str, object],
    *,
    prepare: bool,
) -> list[Any]:
    """Through Django's wrapper, so that execute wrappers and its error classes apply."""
    raw = cursor.connection
    threshold, raw.prepare_threshold = raw.prepare_threshold, 0 if prepare else None
    try:
        database.make_cursor(cursor).execute(sql, parameters)  # type: ignore[arg-type]
    finally:
        raw.prepare_threshold = threshold
    while cursor.nextset():
        pass
    if not (result := cursor.pgresult) or not result.nfields:
        return []
    with database.wrap_database_errors:
        rows = cursor.fetchall()
    result.clear()  # A kept cursor would otherwise hold a whole batch.
    return rows
