"""The optional `WEBHOOKS` setting, with its defaults."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from django.conf import settings
from django.core import checks

APPLE_ROOT_CA_G3 = "63343abfb89a6a03ebb57e9b3f5fa7be7c4f5c756f3017b3a8c488c3653e9179"
STAND_IN_VARIABLE = "WEBHOOKS_STAND_IN_URL"


@dataclass(frozen=True, slots=True)
class Settings:
    APPLE_ROOT_FINGERPRINTS: Sequence[str] = (APPLE_ROOT_CA_G3,)
    APPLE_CALLS_PER_SECOND: int = 50
    GOOGLE_CALLS_PER_SECOND: int = 50
    FORWARD_URLS: Mapping[str, str] = field(default_factory=dict)
    MAX_BODY_BYTES: int = 5 * 1024 * 1024
    PRODUCT_DAYS: Mapping[str, int] = field(default_factory=dict)
    RECONCILE_EVERY: int = 15 * 60
    STAND_IN_URL: str = field(default_factory=lambda: os.environ.get(STAND_IN_VARIABLE, ""))
    STAND_IN_IS_RATE_LIMITED: bool = False


_NAMES = [each.name for each in fields(Settings)]


def conf() -> Settings:
    given = getattr(settings, "WEBHOOKS", {})
    return Settings(**{name: value for name, value in given.items() if name in _NAMES})


def check_settings(**_: Any) -> list[checks.CheckMessage]:
    defaults = Settings()
    problems = []
    for name, value in getattr(settings, "WEBHOOKS", {}).items():
        if name not in _NAMES:
            problems.append((f"WEBHOOKS has no {name}.", f"Choose from {', '.join(_NAMES)}."))
        elif not _is_like(value, default := getattr(defaults, name)):
            problems.append((f"WEBHOOKS cannot have this {name}.", f"The default is {default!r}."))
    if getattr(settings, "JOBS", {}).get("DATABASE", "default") != "default":
        hint = 'Remove JOBS["DATABASE"], so that a notification and its job commit together.'
        problems.append(("webhooks needs jobs in the default database.", hint))
    if not settings.USE_TZ:
        problems.append(("webhooks compares the stores' times with ours.", "Set USE_TZ = True."))
    return [checks.Error(problem, hint=hint, id="webhooks.E001") for problem, hint in problems]


def _is_like(value: object, default: object) -> bool:
    if isinstance(default, tuple):
        return isinstance(value, list | tuple)
    if type(default) is int:
        return isinstance(value, int) and value > 0
    return isinstance(value, type(default))
