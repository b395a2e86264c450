"""The apps' settings, and the action that starts a release of them."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from jobs import ui
from releases import starting
from releases.admin.releases import may_steer
from releases.errors import BadInput, NotAllowed
from releases.models import App
from releases.states import Platform


class StartForm(forms.Form):
    version = forms.CharField(max_length=50, help_text="Such as 1.4.0.")
    platform = forms.ChoiceField(choices=[("", "Both"), *Platform.choices], required=False)
    replace_rejected = forms.BooleanField(
        required=False,
        label="Replace a rejected iOS version",
        help_text="This closes its submission in App Store Connect.",
    )


class AppForm(forms.ModelForm):  # type: ignore[type-arg]
    """Releases raise the build number while the page is open, and saving must not undo that."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "last_build_number" in self.fields:
            self.fields["last_build_number"].show_hidden_initial = True

    def clean_last_build_number(self) -> int:
        if "last_build_number" in self.changed_data:
            return int(self.cleaned_data["last_build_number"])
        return int(self.instance.last_build_number)


class AppAdmin(ui.PageMixin):
    form = AppForm
    list_display = [
        "__str__",
        "name",
        "bundle_id",
        "package_name",
        "last_build_number",
        "is_active",
    ]
    list_filter = ["is_active"]
    list_select_related = ["rehearsal"]
    search_fields = ["slug", "name", "bundle_id", "package_name"]
    actions = ["start_release"]
    fieldsets = [
        (None, {"fields": ["slug", "name", "is_active", "metadata_dir", "last_build_number"]}),
        (
            "App Store",
            {
                "fields": [
                    *("bundle_id", "asc_issuer_id", "asc_key_id", "asc_key", "ios_build"),
                    *("uses_non_exempt_encryption", "manual_release", "phased_release"),
                ]
            },
        ),
        (
            "Google Play",
            {
                "fields": [
                    *("package_name", "play_credentials", "android_build"),
                    *("android_metadata_dir", "track", "rollout_percent"),
                ]
            },
        ),
    ]

    def has_steer_permission(self, request: HttpRequest) -> bool:
        return may_steer(request)

    @admin.action(description="Start a release", permissions=["steer"])
    def start_release(self, request: HttpRequest, apps: QuerySet[App]) -> HttpResponse:
        form = StartForm(request.POST if "version" in request.POST else None)
        if not form.is_valid():
            about = f"Builds and sends to review: {', '.join(map(str, apps))}."
            hidden = [("action", "start_release"), *(("_selected_action", app.pk) for app in apps)]
            context = {"form": form, "about": about, "hidden": hidden, "button": "Start"}
            return self.page(
                request, "releases/confirm.html", "Start a release", **context, refresh=0
            )
        chosen = form.cleaned_data
        wanted = starting.Request(
            chosen["version"],
            Platform(chosen["platform"]) if chosen["platform"] else None,
            replace_rejected=chosen["replace_rejected"],
        )
        started = 0
        for app in apps:
            try:
                outcome = starting.start(app, wanted, by=request.user.get_username())
            except (BadInput, NotAllowed) as error:
                messages.error(request, f"Could not start {app}: {error}")
            else:
                started += bool(outcome.parts)
                if not outcome.parts:
                    messages.warning(request, f"Already started: {outcome.release}.")
        if started:
            messages.success(request, f"Started {wanted.version} of {started} of {len(apps)} apps.")
        return HttpResponseRedirect(
            ui.admin_url("releases_fleet_changelist", site=self.admin_site.name)
        )
