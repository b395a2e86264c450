"""Mistakes that `manage.py check` and `jobs worker` refuse, so that a host's CI catches them."""

import re
from collections.abc import Iterator
from importlib import import_module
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
            if name in conf.DURATIONS:
                conf.duration(name)
            elif name == "AROUND":
                for path in value:
                    import_string(path)
            elif name == "TRACING" and value:
                import_module("opentelemetry.trace")
            elif name == "HEARTBEAT_URL" and value and not re.fullmatch(r"https?://[!-~]+", value):
                yield 'JOBS["HEARTBEAT_URL"] must be an http:// or https:// address.'
            elif type(conf.DEFAULTS[name]) is int and not (isinstance(value, int) and value > 0):
                yield f'JOBS["{name}"] must be a whole number from 1 up, not {value!r}.'
        except (ImportError, ValueError) as error:
            yield f'JOBS["{name}"] is not usable. {error}'
