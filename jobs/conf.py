"""The optional `JOBS` setting and its defaults. docs/settings.md explains each."""

import os
from datetime import timedelta
from functools import cache
from typing import Any

from django.conf import settings
from django.core.signals import setting_changed

from jobs.values import seconds

DEFAULTS: dict[str, Any] = {
    "DATABASE": "default",
    "PROCESSES": min(os.cpu_count() or 1, 4),
    "THREADS": 8,
    "SHUTDOWN_GRACE": timedelta(seconds=25),
    "MAX_MEMORY_MB": 1024,
    "KEEP_FINISHED": timedelta(days=7),
    "KEEP_FAILED": timedelta(days=30),
    "KEEP_KEYS": timedelta(days=30),
    "MAX_WAIT": timedelta(minutes=15),
    "VERSION": "",
    "AROUND": [],
    "SECRETS_DIR": None,
    "METRICS_TOKEN": "",
    "TRACING": False,
    "ALERT_AFTER": timedelta(seconds=30),
    "HEARTBEAT_URL": "",
    "HEARTBEAT_EVERY": timedelta(minutes=1),
}


DURATIONS = [name for name, value in DEFAULTS.items() if isinstance(value, timedelta)]


@cache
def setting(name: str) -> Any:
    """Cached, since each statement asks. `override_settings` clears the cache."""
    return getattr(settings, "JOBS", DEFAULTS).get(name, DEFAULTS[name])


def duration(name: str) -> timedelta:
    return timedelta(seconds=seconds(setting(name), f'JOBS["{name}"]'))


setting_changed.connect(lambda **_: setting.cache_clear(), weak=False)
