"""Looking after the connections of a worker's threads."""

import os
import socket
from contextlib import suppress

import psycopg
from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from psycopg.pq import TransactionStatus

_OPEN = (TransactionStatus.INTRANS, TransactionStatus.INERROR)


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
