from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern

from jobs import ui
from releases.models import App, Release
from releases.states import State

ALWAYS_SHOWN = (State.BUILDING, State.SUBMITTING, State.IN_REVIEW, State.APPROVED, State.LIVE)


class FleetAdmin(ui.ReadOnlyMixin):
    """Every app, by the stage of its open releases or else of its last one."""

    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.changelist_view, "changelist")]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return any(request.user.has_perm(f"releases.{verb}_release") for verb in ("view", "change"))

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        releases = list(Release.objects.current().for_display())
        stages = [(state, [one for one in releases if one.state == state]) for state in State]
        return self.page(
            request,
            "releases/fleet.html",
            "Fleet",
            stages=[(state, held) for state, held in stages if held or state in ALWAYS_SHOWN],
            waiting=[one for release in releases for one in release.submissions.all() if one.needs],
            unreleased=App.objects.filter(is_active=True, releases=None),
        )
