"""A private PostgreSQL server."""

import os
import pwd
import secrets
import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

from .base import Server
from .child import Child
from .programs import postgres_program, run

USER = DATABASE = "waybill"


class Postgres(Server):
    """Serves the database `waybill` on a private socket, and with `tcp` on loopback too.

    `data` is a folder that outlives the server; without it the data is temporary. `options` are
    server settings. A data folder that is already filled, as by `pg_basebackup`, is used as it is.
    """

    def __init__(
        self,
        data: Path | None = None,
        *,
        options: Mapping[str, object] | None = None,
        tcp: bool = False,
    ) -> None:
        super().__init__(tcp=tcp)
        self.data = data or self.folder / "data"
        self.options = dict(options or {})
        give_to_server(self.folder)

    @property
    def url(self) -> str:
        return self.url_of(DATABASE)

    def url_of(self, database: str) -> str:
        if self.port:
            return f"postgres://{USER}:{self.password}@127.0.0.1:{self.port}/{database}"
        return f"postgres://{USER}@/{database}?host={self.folder}&port=5432"

    @property
    def password(self) -> str:
        """Asked for on TCP only. The socket is guarded by its folder's mode."""
        return (self.data / "password").read_text()

    def connect(self, database: str = DATABASE) -> psycopg.Connection[Any]:
        return psycopg.connect(self.url_of(database), autocommit=True, connect_timeout=10)

    def start(self) -> None:
        if not (self.data / "PG_VERSION").exists():
            self._initialise()
        super().start()
        self.database(DATABASE)

    def database(self, name: str) -> str:
        """The URL of a database, which is created if it is missing."""
        with self.connect("postgres") as db:
            if not db.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
                db.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        return self.url_of(name)

    def answers(self) -> bool:
        try:
            self.connect("postgres").close()
        except psycopg.OperationalError:
            return False
        return True

    def spawn(self, **popen_options: Any) -> Child:
        options = {
            "listen_addresses": "127.0.0.1" if self.port else "",
            "port": self.port or 5432,
            "unix_socket_directories": self.folder,
            "max_connections": 300,
            **self.options,
        }
        flags = [f"--{name}={value}" for name, value in options.items()]
        return Child(
            [postgres_program("postgres"), "-D", self.data, *flags],
            stop_signal=signal.SIGINT,  # SIGTERM would wait for every client to leave.
            **as_server(),
            **popen_options,
        )

    def run(self, program: str, *arguments: str | Path) -> None:
        """Run one of PostgreSQL's programs as the account that owns the data."""
        run([postgres_program(program), *arguments], cwd=self.folder, **as_server())

    def _initialise(self) -> None:
        self.data.mkdir(mode=0o700, exist_ok=True)
        give_to_server(self.data)
        password = secrets.token_hex(16)
        write_for_server(self.folder / "password", password)
        self.run(
            "initdb",
            f"--pgdata={self.data}",
            f"--username={USER}",
            f"--pwfile={self.folder / 'password'}",
            "--auth-local=trust",
            "--auth-host=scram-sha-256",
            "--encoding=UTF8",
            f"--locale={'en_US' if sys.platform == 'darwin' else 'C'}.UTF-8",
            *(["--no-sync"] if self.data.parent == self.folder else []),
        )
        write_for_server(self.data / "password", password)


def as_server() -> dict[str, Any]:
    """Popen's options for running as an ordinary account, since PostgreSQL refuses root."""
    if os.geteuid() != 0:
        return {}
    try:
        account = pwd.getpwnam("postgres")
    except KeyError:
        account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def give_to_server(path: Path) -> None:
    if account := as_server():
        os.chown(path, account["user"], account["group"])


def write_for_server(path: Path, text: str) -> None:
    path.write_text(text)
    give_to_server(path)
