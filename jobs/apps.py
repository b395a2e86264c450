"""Start-up: finding what the installed apps declare."""

from typing import Any, cast

from django.apps import AppConfig
from django.conf import settings
from django.core import checks
from django.db.models.signals import post_migrate
from django.utils.module_loading import autodiscover_modules, import_string


class JobsConfig(AppConfig):
    name = "jobs"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from jobs.checks import check_declarations, check_settings
        from jobs.worker import heritage

        heritage.adopt_databases()
        checks.register(check_declarations, "jobs")
        checks.register(check_settings, "jobs")
        post_migrate.connect(publish_declarations, sender=self)
        autodiscover_modules("handlers")
        discover_tasks()


def discover_tasks() -> None:
    """Import the apps' `tasks` modules, if `django.tasks` has a backend of ours."""
    # By its method rather than its class, whose import needs the tasks API to be installed.
    aliases = [
        alias
        for alias, options in getattr(settings, "TASKS", {}).items()
        if hasattr(import_string(options["BACKEND"]), "declare_queues")
    ]
    if aliases:
        from jobs.backends import TaskBackend, api

        autodiscover_modules("tasks")
        for alias in aliases:
            cast(TaskBackend, api.task_backends[alias]).declare_queues()


def publish_declarations(using: str, **kwargs: Any) -> None:
    """After `migrate`, unless that was of another database or has removed our tables."""
    from jobs import db
    from jobs.store import declarations

    if using == db.alias() and "jobs_schedule" in db.connection().introspection.table_names():
        declarations.publish()
