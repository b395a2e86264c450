"""Settings from environment variables. An empty one is unset, and a bad one stops start-up."""

import json
import logging
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

import environ

from . import local

T = TypeVar("T")

_SWITCH = {
    **dict.fromkeys(["true", "yes", "on", "1"], True),
    **dict.fromkeys(["false", "no", "off", "0"], False),
}


def load() -> None:
    """Add a clone's `.env` file, and then the addresses of a running `up`."""
    if local.CHECKOUT and (local.CHECKOUT / ".env").exists():
        environ.Env.read_env(local.CHECKOUT / ".env")
    for name, value in local.shared_environment().items():
        os.environ[name] = text(name, value)


def text(name: str, default: str = "") -> str:
    # Not django-environ's reader, to which a secret that starts with "$" names another variable.
    return os.environ.get(name) or default


def switch(name: str, default: bool = False) -> bool:
    return _read(name, str(default), lambda value: _SWITCH[value.lower()], "true or false")


def number(name: str, default: int) -> int:
    return _read(name, str(default), int, "a whole number")


def json_object(name: str) -> dict[str, Any]:
    return _read(name, "{}", lambda value: {**json.loads(value)}, 'JSON, such as {"NAME": "value"}')


def log_level(name: str) -> int:
    levels = logging.getLevelNamesMapping()
    return _read(name, "INFO", lambda value: levels[value.upper()], "DEBUG, INFO, WARNING or ERROR")


def time_zone(name: str) -> str:
    return _read(name, "UTC", lambda value: ZoneInfo(value).key, "a zone, such as Europe/London")


def database(name: str) -> dict[str, Any]:
    """An entry of DATABASES. Without a URL it leads nowhere, rather than to somebody's server."""
    if not text(name):
        return {"ENGINE": f"{__package__}.no_database", "NAME": "waybill", "OPTIONS": {}}
    return _read(name, "", _postgres, "like postgres://user:password@host:5432/name")


def _postgres(url: str) -> dict[str, Any]:
    if not url.startswith(("postgres", "postgis", "psql", "pgsql")):
        raise ValueError
    entry: dict[str, Any] = environ.Env.db_url_config(url)
    options = entry.setdefault("OPTIONS", {})
    for part in ("HOST", "PORT"):  # `dbshell` does not look in OPTIONS.
        entry[part] = options.pop(part.lower(), entry[part])
    return entry


def _read(name: str, default: str, parse: Callable[[str], T], wanted: str) -> T:
    try:
        return parse(text(name, default).strip())
    except (LookupError, OSError, TypeError, ValueError):
        # The value is not repeated, since it may hold a password.
        sys.exit(f"The environment variable {name} must be {wanted}.")
