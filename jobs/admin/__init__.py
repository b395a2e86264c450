"""The on-call pages. Every Django process imports this module, so the pages load with the URLs."""

from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import URLPattern

from jobs.models import Activity, Failure, Flow, Job, Overview, Queue, Schedule, Worker

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
else:
    ModelAdmin = admin.ModelAdmin


class Section(ModelAdmin):
    """One entry of admin's index. Its rows are read-only, and one permission opens them all."""

    def get_urls(self) -> list[URLPattern]:
        from jobs.admin import routes

        return routes.of(self)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("jobs.view_job")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def register(site: admin.AdminSite) -> None:
    """Add the pages to an admin site. The default site has them already."""
    site.register([Overview, Failure, Job, Flow, Queue, Schedule, Worker, Activity], Section)


register(admin.site)
