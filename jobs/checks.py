"""Mistakes that `manage.py check` and `jobs worker` refuse, so that a host's CI catches them."""

import re
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.checks import Error
from django.db import connections
from django.utils.module_loading import import_string

from jobs import conf
from jobs.declare import registry


def check_declarations(**kwargs: Any) -> list[Error]:
    handlers = dict.fromkeys(registry.handlers.values())
    return [
        *(Error(conflict, id="jobs.E001") for conflict in registry.conflicts),
        *(Error(problem, id="jobs.E002") for one in handlers for problem in one.problems()),
    ]


def check_settings(**kwargs: Any) -> list[Error]:
    if not isinstance(getattr(settings, "JOBS", {}), Mapping):
        return [Error("JOBS must be a dict.", id="jobs.E003")]
    return [Error(problem, id="jobs.E003") for problem in (*_of_the_host(), *_of_the_dict())]


def _of_the_host() -> Iterator[str]:
    if not apps.is_installed("django_rq"):
        yield 'jobs needs "django_rq" in INSTALLED_APPS.'
    if "default" not in getattr(settings, "RQ_QUEUES", {}):
        yield 'jobs needs RQ_QUEUES = {"default": {"URL": "redis://localhost:6379/0"}}.'
    alias = conf.setting("DATABASE")
    if alias not in connections or connections[alias].vendor != "postgresql":
        yield f"jobs needs PostgreSQL as the database {alias!r}."
    if not settings.USE_TZ:
        yield "jobs needs USE_TZ = True, so that a clock change cannot move a job."


def _of_the_dict() -> Iterator[str]:
    for name, value in getattr(settings, "JOBS", {}).items():
        if name not in conf.DEFAULTS:
            hint = registry.advice(str(name), conf.DEFAULTS, "See docs/settings.md.")
            yield f"JOBS has no setting {name!r}. {hint}"
            continue
        try:
            if wanted := _unmet(name, value):
                yield f'JOBS["{name}"] must be {wanted}.'
        except (ImportError, ValueError) as error:
            yield f'JOBS["{name}"] is not usable. {error}'


def _unmet(name: str, value: Any) -> str:
    """What the value should have been, if it is not. It is never quoted, as it may be a secret."""
    default = conf.DEFAULTS[name]
    if name in conf.DURATIONS:
        conf.duration(name)
    elif type(default) is int and not (type(value) is int and value > 0):
        return "a whole number from 1 up"
    elif isinstance(default, str) and not isinstance(value, str | None):
        return "text"
    elif name == "HEARTBEAT_URL" and value and not re.fullmatch(r"https?://[!-~]+", value):
        return "an http:// or https:// address"
    elif name == "TRACING" and value and not find_spec("opentelemetry"):
        return "off, or have its extra: pip install 'django-waybill[tracing]'"
    elif name == "AROUND":
        if not (isinstance(value, list | tuple) and all(isinstance(path, str) for path in value)):
            return 'a list of dotted paths, such as ["shop.hooks.tag_for_sentry"]'
        for path in value:
            import_string(path)
    return ""
