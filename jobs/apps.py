from typing import Any

from django.apps import AppConfig
from django.core import checks
from django.db.models.signals import post_migrate
from django.utils.module_loading import autodiscover_modules


class JobsConfig(AppConfig):
    name = "jobs"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from jobs.checks import check_declarations, check_settings

        checks.register(check_declarations, "jobs")
        checks.register(check_settings, "jobs")
        post_migrate.connect(publish_declarations, sender=self)
        autodiscover_modules("handlers")


def publish_declarations(using: str, **kwargs: Any) -> None:
    from jobs import db
    from jobs.store import declarations

    if using == db.alias() and "jobs_schedule" in db.connection().introspection.table_names():
        declarations.publish()
