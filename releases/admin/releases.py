"""The list of releases, a release's page, and the forms behind its buttons."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern

from jobs import ui
from releases import steering
from releases.errors import BadInput, NotAllowed
from releases.handlers import reconciling
from releases.handlers.stage import own_jobs
from releases.models import Release, Submission
from releases.planning import Source
from releases.states import CLOSED, FOLLOWED, Action, Platform, State
from releases.templatetags.releases_ui import state_badge

LOG_LINES_SHOWN = 200


@dataclass(frozen=True)
class Button:
    """One thing that a person can ask for, and the states in which it is offered."""

    label: str
    about: str
    states: Collection[State]


BUTTONS = {
    "retry": Button("Retry", "Runs again only what failed.", steering.CAN_RETRY),
    "resubmit": Button(
        "Resubmit", "Sends it to review again, with the text as it is now.", steering.CAN_RESUBMIT
    ),
    "release": Button("Release", "Publishes the version.", Action.RELEASE.states),
    "widen": Button("Widen", "This cannot be undone.", Action.WIDEN.states),
    "pause": Button("Pause", "Those who have the version keep it.", [State.ROLLING_OUT]),
    "resume": Button("Resume", "The rollout goes on where it stopped.", [State.PAUSED]),
    "complete": Button("Complete", "Everyone gets the version.", Action.COMPLETE.states),
    "read": Button("Read the store", "Asks the store for its state now.", FOLLOWED),
    "cancel": Button(
        "Cancel release",
        "Stops its jobs and withdraws it, if the store allows.",
        steering.CAN_CANCEL,
    ),
}
FIELDS: dict[str, dict[str, forms.Field]] = {
    "retry": {
        "replace_rejected": forms.BooleanField(
            required=False, label="Replace a rejected iOS version"
        )
    },
    "resubmit": {"new_build": forms.BooleanField(required=False, label="With a new build")},
    "widen": {"percent": forms.FloatField(min_value=0.01, max_value=100, label="Percent of users")},
}


def may_steer(request: HttpRequest) -> bool:
    return request.user.has_perm("releases.change_release")


class ReleaseAdmin(ui.ReadOnlyMixin):
    list_display = ["__str__", "stage", "stores", "created_at"]
    list_filter = ["state"]
    search_fields = ["app__slug", "app__name", "version"]
    ordering = ["-pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Release]:
        return Release.objects.for_display().order_by("-pk")

    def get_urls(self) -> list[URLPattern]:
        return [self.route("<int:pk>/act/<platform>/<verb>/", self.act, "act"), *super().get_urls()]

    @admin.display(ordering="state")
    def stage(self, release: Release) -> str:
        return state_badge(release.state)

    @admin.display(description="The stores say")
    def stores(self, release: Release) -> str:
        said = [
            f"{one.store}: {one.store_state}"
            for one in release.submissions.all()
            if one.store_state
        ]
        return ", ".join(said)

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        release = self._find(request, object_id)
        ran = own_jobs().filter(flow_id__in=release.flow_ids).order_by("pk")
        return self.page(
            request,
            "releases/release.html",
            str(release),
            release=release,
            submissions=[
                (one, _buttons(one) if may_steer(request) else {})
                for one in release.submissions.all()
            ],
            logs=[(job, "\n".join(job.log_lines()[-LOG_LINES_SHOWN:])) for job in ran],
            events=release.events.all(),
            refresh=0 if release.state in CLOSED else 3,
        )

    def act(self, request: HttpRequest, pk: int, platform: str, verb: str) -> HttpResponse:
        if not may_steer(request):
            raise PermissionDenied
        if verb not in BUTTONS or platform not in Platform.values:
            raise Http404
        release, button = self._find(request, str(pk)), BUTTONS[verb]
        back = ui.admin_url("releases_release_change", pk, site=self.admin_site.name)
        form = forms.Form(request.POST if request.method == "POST" else None)
        form.fields = dict(FIELDS.get(verb, {}))
        if form.is_valid():
            try:
                by = request.user.get_username()
                _do(verb, release, Platform(platform), form.cleaned_data, by)
            except (BadInput, NotAllowed) as error:
                form.add_error(None, str(error))
            else:
                messages.success(request, f"{button.label}: asked. This page will show the result.")
                return HttpResponseRedirect(back)
        title = f"{button.label}: {release} for {Platform(platform).label}"
        context = {"form": form, "about": button.about, "button": button.label, "back": back}
        return self.page(request, "releases/confirm.html", title, **context, refresh=0)

    def _find(self, request: HttpRequest, object_id: str) -> Release:
        release: Release | None = self.get_object(request, object_id)
        if release is None:
            raise Http404("There is no such release.")
        return release


def _buttons(submission: Submission) -> dict[str, Button]:
    return {
        verb: button
        for verb, button in BUTTONS.items()
        if submission.state in button.states
        and (verb not in steering.ONLY_ON or steering.ONLY_ON[verb][0] == submission.platform)
        and (verb != "read" or submission.store_builds)
    }


def _do(verb: str, release: Release, platform: Platform, given: dict[str, Any], by: str) -> None:
    match verb:
        case "retry":
            steering.retry(release, platform, replace_rejected=given["replace_rejected"], by=by)
        case "resubmit":
            steering.resubmit(
                release, platform, build=Source() if given["new_build"] else None, by=by
            )
        case "cancel":
            steering.cancel(release, platform, by=by)
        case "read":
            reconciling.read_now(release.submissions.filter(platform=platform))
        case _:
            steering.steer(release, Action(verb), platform, percent=given.get("percent"), by=by)
