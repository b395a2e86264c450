"""The optional `WEBHOOKS` setting, with its defaults."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Annotated, Any

import msgspec
from django.conf import settings
from django.core import checks

APPLE_ROOT_CA_G3 = "63343abfb89a6a03ebb57e9b3f5fa7be7c4f5c756f3017b3a8c488c3653e9179"
STAND_IN_VARIABLE = "WEBHOOKS_STAND_IN_URL"

Positive = Annotated[int, msgspec.Meta(gt=0)]
Days = Annotated[int, msgspec.Meta(ge=0, le=36_500)]
Fingerprint = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]


@dataclass(frozen=True, slots=True)
class Settings:
    """docs/webhooks.md explains each. The system check holds a host's values to these types."""

    APPLE_ROOT_FINGERPRINTS: Sequence[Fingerprint] = (APPLE_ROOT_CA_G3,)
    APPLE_CALLS_PER_SECOND: Positive = 50
    GOOGLE_CALLS_PER_SECOND: Positive = 50
    FORWARD_URLS: Mapping[str, str] = field(default_factory=dict)
    KEEP_PAYLOADS_DAYS: Annotated[int, msgspec.Meta(ge=1, le=36_500)] | None = 90
    MAX_BODY_BYTES: Positive = 5 * 1024 * 1024
    PRODUCT_DAYS: Mapping[str, Mapping[str, Days]] = field(default_factory=dict)
    RECONCILE_EVERY: Positive = 15 * 60
    STAND_IN_URL: str = field(default_factory=lambda: os.environ.get(STAND_IN_VARIABLE, ""))
    STAND_IN_IS_RATE_LIMITED: bool = False

    def product_days(self, slug: str, product_id: str) -> int | None:
        """The source's own entry wins over the one for all sources."""
        for_all, own = self.PRODUCT_DAYS.get("*", {}), self.PRODUCT_DAYS.get(slug, {})
        return own.get(product_id, for_all.get(product_id))


_TYPES = {each.name: each.type for each in fields(Settings)}
_HINTS = {"PRODUCT_DAYS": 'Give days by source, then product: {"acme": {"season": 90}, "*": {}}.'}


def conf() -> Settings:
    given = getattr(settings, "WEBHOOKS", {})
    return Settings(**{name: value for name, value in given.items() if name in _TYPES})


def check_settings(**_: Any) -> list[checks.CheckMessage]:
    given = getattr(settings, "WEBHOOKS", {})
    problems = [problem for name in given if (problem := _problem_with(name, given[name]))]
    if getattr(settings, "JOBS", {}).get("DATABASE", "default") != "default":
        hint = 'Remove JOBS["DATABASE"], so that a notification and its job commit together.'
        problems.append(("webhooks needs jobs in the default database.", hint))
    if not settings.USE_TZ:
        problems.append(("webhooks compares the stores' times with ours.", "Set USE_TZ = True."))
    return [checks.Error(problem, hint=hint, id="webhooks.E001") for problem, hint in problems]


def _problem_with(name: str, value: object) -> tuple[str, str] | None:
    if name not in _TYPES:
        return f"WEBHOOKS has no {name}.", f"Choose from {', '.join(_TYPES)}."
    try:
        msgspec.convert(value, _TYPES[name])
    except msgspec.ValidationError as error:
        hint = _HINTS.get(name, f"The default is {getattr(Settings(), name)!r}.")
        return f"WEBHOOKS cannot have this {name}.", f"{error}. {hint}"
    return None
