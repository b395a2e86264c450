"""Which page is where, and what every page goes through: login, permission and the shared frame."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

from jobs import db
from jobs.admin.actions import confirm
from jobs.admin.page import Page
from jobs.admin.pages import (
    activity,
    failures,
    flows,
    handlers,
    job,
    jobs,
    overview,
    queues,
    workers,
)

if TYPE_CHECKING:
    from jobs.admin import Section

View = Callable[..., Page | HttpResponse]

# In the order of the tabs. "changelist" and "change" are the names that admin itself links to.
SECTIONS: dict[str, tuple[str, dict[str, tuple[str, View]]]] = {
    "overview": ("Overview", {"changelist": ("", overview.show)}),
    "failure": (
        "Failures",
        {"changelist": ("", failures.index), "group": ("group/", failures.show)},
    ),
    "job": (
        "Jobs",
        {
            "changelist": ("", jobs.index),
            "change": ("<int:pk>/", job.show),
            "action": ("do/<slug:slug>/", confirm),
        },
    ),
    "flow": ("Flows", {"changelist": ("", flows.index), "change": ("<int:pk>/", flows.show)}),
    "queue": ("Queues", {"changelist": ("", queues.index), "change": ("<name>/", queues.show)}),
    "schedule": ("Handlers and schedules", {"changelist": ("", handlers.index)}),
    "worker": ("Workers", {"changelist": ("", workers.index)}),
    "activity": ("Activity", {"changelist": ("", activity.index)}),
}


def of(section: "Section") -> list[URLPattern]:
    model = str(section.opts.model_name)
    _, pages = SECTIONS[model]
    return [
        path(pattern, _framed(section, view), name=f"jobs_{model}_{name}")
        for name, (pattern, view) in pages.items()
    ]


def _framed(section: "Section", view: View) -> Callable[..., HttpResponse]:
    site = section.admin_site

    def respond(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if not section.has_view_permission(request):
            raise PermissionDenied
        request.current_app = site.name
        page = view(request, **arguments)
        if not isinstance(page, Page):
            return page
        context = {
            **site.each_context(request),
            "opts": section.opts,
            "title": page.title,
            "tabs": [(model, label) for model, (label, _) in SECTIONS.items()],
            "is_nav_sidebar_enabled": False,
            "may_read": request.user.has_perm("jobs.view_arguments"),
            **page.context,
        }
        template = f"jobs/admin/{page.template}.html"
        return TemplateResponse(request, template, context, status=page.status)

    return db.non_atomic(site.admin_view(respond))
