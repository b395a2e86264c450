"""A private Redis or Valkey server."""

import secrets
from collections.abc import Mapping
from typing import Any

import redis

from .base import Server
from .child import Child
from .programs import redis_program


class Redis(Server):
    """Serves a private socket, and with `tcp` loopback too, behind a password. Saves nothing.

    `options` are lines of the configuration file. `sentinel` starts it as a Sentinel.
    """

    def __init__(
        self,
        *,
        options: Mapping[str, object] | None = None,
        tcp: bool = False,
        password: str | None = None,
        sentinel: bool = False,
    ) -> None:
        super().__init__(tcp=tcp)
        self.password = secrets.token_hex(16) if tcp and password is None else password
        self.socket = self.folder / "redis.sock"
        self.options = dict(options or {})
        self.sentinel = sentinel

    @property
    def url(self) -> str:
        login = f":{self.password}@" if self.password else ""
        if self.port:
            return f"redis://{login}127.0.0.1:{self.port}/0"
        return f"unix://{login}{self.socket}"

    def connect(self) -> redis.Redis:
        return redis.Redis.from_url(self.url, socket_timeout=10)

    def answers(self) -> bool:
        try:
            with self.connect() as client:
                return bool(client.ping())
        except redis.ConnectionError:
            return False

    def spawn(self, **popen_options: Any) -> Child:
        options = {
            "bind": "127.0.0.1",
            "port": self.port or 0,
            "unixsocket": self.socket,
            **({} if self.sentinel else {"save": '""'}),
            **({"requirepass": self.password} if self.password else {}),
            **self.options,
        }
        config = self.folder / "redis.conf"
        config.write_text("".join(f"{name} {value}\n" for name, value in options.items()))
        mode = ["--sentinel"] if self.sentinel else []
        return Child([redis_program(), config, *mode], **popen_options)
