from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join

from jobs import ui
from jobs.models import Job
from webhooks.models import Origin, Source
from webhooks.reconciling import rounds


class SourceAdmin(ui.PageMixin):
    list_display = ["slug", "kind", "last_received", "rejected", "reconciled", "notes"]
    list_filter = ["kind", "is_active"]
    search_fields = ["slug", "name", "bundle_id"]
    actions = ["reconcile"]
    change_form_template = "webhooks/source.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Source]:
        return Source.objects.with_last_received().prefetch_related("rejections", "cursors")

    def get_fieldsets(self, request: HttpRequest, obj: Source | None = None) -> Any:
        common = ["slug", "kind", "name", "is_active"]
        if obj:
            return [(None, {"fields": [*common, *obj.own_fields]})]
        return [
            (None, {"fields": common}),
            ("Both stores", {"fields": ["bundle_id", "credentials", "sandbox_grants_access"]}),
            ("App Store", {"fields": ["app_id", "issuer_id", "key_id", "forward_to"]}),
            ("Google Play", {"fields": ["push_account", "push_audience"]}),
            ("Other senders", {"fields": ["signing_secrets"]}),
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: Source | None = None) -> list[str]:
        if obj is None:
            return []
        return ["slug", "kind", *(["bundle_id"] if obj.subscriptions.exists() else [])]

    @admin.display(ordering="last_received_at")
    def last_received(self, source: Source) -> str:
        return ui.ago(source.last_received_at)

    def rejected(self, source: Source) -> str:
        tallies = source.rejections.all()
        if not tallies:
            return "0"
        count, last_at = sum(each.count for each in tallies), max(each.last_at for each in tallies)
        return format_html("{}, last {}", f"{count:,}", ui.ago(last_at))

    def reconciled(self, source: Source) -> str:
        cursors = [each for each in source.cursors.all() if each.origin == Origin.HISTORY]
        if failing := [each.environment for each in cursors if each.error]:
            return ui.badge(f"{' and '.join(failing)} failing", "bad")
        if source.is_store and not source.credentials:
            return ui.badge("No credentials", "warn")
        read_until = min((each.read_until for each in cursors), default=None)
        return ui.ago(read_until, "not yet") if source.is_store else self.get_empty_value_display()

    def notes(self, source: Source) -> str:
        notes = {
            "Inactive": not source.is_active,
            "Own root": bool(source.root_certificate),
            "Stand-in": source.uses_stand_in and not source.root_certificate,
        }
        return format_html_join(
            " ", "{}", [[ui.badge(note, "warn")] for note in notes if notes[note]]
        )

    @admin.action(description="Reconcile selected sources now", permissions=["change"])
    def reconcile(self, request: HttpRequest, selected: QuerySet[Source]) -> None:
        sources = list(Source.objects.reconcilable().filter(pk__in=selected.values("pk")))
        rounds.reconcile(sources)
        if sources:
            self.message_user(request, f"Sources being reconciled: {len(sources)}.")
        if skipped := selected.count() - len(sources):
            note = f"Skipped {skipped}: inactive, without credentials or with no store to ask."
            self.message_user(request, note, messages.WARNING)


@ui.link_back(handler="webhooks.backfill")
@ui.link_back(handler="webhooks.read_history")
@ui.link_back(handler="webhooks.recheck")
def _source_of(job: Job) -> Source | None:
    return Source.objects.filter(pk=job.arguments["source_id"]).first()
