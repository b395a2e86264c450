"""The run's PostgreSQL: a primary, perhaps a synchronous standby, and a link that can fail."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Self

import psycopg

from chaos.rig.relay import Relay
from chaos.rig.waiting import wait_for
from config.servers import Postgres

SOCKET = ".s.PGSQL.5432"
# The faults kill processes, never the kernel, so a write is as good as a flushed one.
OPTIONS = {"fsync": "off", "max_connections": 120, "max_wal_size": "128MB"}


class Database:
    def __init__(
        self, *, has_standby: bool = False, options: Mapping[str, object] = {}, tcp: bool = False
    ) -> None:
        self.primary = Postgres(options={**OPTIONS, **options}, tcp=tcp)
        self.standby = Postgres(options={**OPTIONS, **options}) if has_standby else None
        self.relay = Relay(SOCKET, lambda: self.primary.folder / SOCKET)
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self.primary)
            stack.enter_context(self.relay)
            if self.standby:
                stack.callback(self.standby.close)
                self._follow(self.standby)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def url(self) -> str:
        if not self.standby:
            return self.primary.url
        hosts = f"{self.primary.folder},{self.standby.folder}"
        return f"postgres://waybill@/waybill?host={hosts}&target_session_attrs=read-write"

    @property
    def relayed_url(self) -> str:
        return f"postgres://waybill@/waybill?host={self.relay.path.parent}"

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        with self.primary.connect() as connection:
            cursor = connection.execute(sql, parameters or None)
            return cursor.fetchall() if cursor.description else []

    def value(self, sql: str, *parameters: object) -> Any:
        """The query's one value, or None while the database is away."""
        try:
            return self.rows(sql, *parameters)[0][0]
        except psycopg.OperationalError:
            return None

    def fail_over(self) -> None:
        assert self.standby
        self._wait_for_standby()
        self.primary.kill()
        with self.standby.connect() as connection:
            connection.execute("SELECT pg_promote()")
        self.primary, self.standby = self.standby, None

    def _follow(self, standby: Postgres) -> None:
        source = f"--host={self.primary.folder}", "--username=waybill"
        copy = "--write-recovery-conf", "--checkpoint=fast", "--no-sync"
        standby.run("pg_basebackup", *source, *copy, f"--pgdata={standby.data}")
        standby.start()
        self.rows("ALTER SYSTEM SET synchronous_standby_names = '*'")
        self.rows("ALTER SYSTEM SET wal_keep_size = '1GB'")
        self.rows("SELECT pg_reload_conf()")
        self._wait_for_standby()

    def _wait_for_standby(self) -> None:
        is_in_step = "SELECT bool_or(sync_state = 'sync') FROM pg_stat_replication"
        if not wait_for(lambda: self.value(is_in_step), 60):
            raise RuntimeError("The standby did not become synchronous.")
