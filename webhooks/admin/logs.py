"""Plain lists: every change, with the repairs among them, and the lines of imports."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from jobs import ui
from webhooks.admin.records import RecordAdmin
from webhooks.models import Change

_SHOWN = {
    "state": "state",
    "product_id": "product",
    "expires_at": "expiry",
    "quantity": "quantity",
    "customer_id": "customer",
    "next_product_id": "next product",
}


def summary(change: Change) -> str:
    """Such as "expiry 2027-01-02 → 2027-02-01"."""
    parts = []
    for name, label in _SHOWN.items() if change.before else ():
        before, after = (
            str(each.get(name) or "none")[: 10 if name == "expires_at" else None]
            for each in (change.before, change.after)
        )
        if before != after:
            parts.append(f"{label} {before} → {after}")
    return ", ".join(parts)


class RepairFilter(admin.SimpleListFilter):
    title = "how it was found"
    parameter_name = "found"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("repair", "Repaired by reconciliation")]

    def queryset(self, request: HttpRequest, queryset: Any) -> QuerySet[Change] | None:
        return queryset.repairs() if self.value() else None


class ChangeAdmin(RecordAdmin):
    list_display = ["when", "purchase", "subscription__source", "kind", "difference", "origin"]
    list_display_links = None
    list_filter = [RepairFilter, "kind", "subscription__source"]
    list_select_related = ["subscription__source"]
    search_fields = ["subscription__original_transaction_id"]
    search_help_text = "An original transaction id or a purchase token."
    exclude = ["notification"]

    def when(self, change: Change) -> str:
        return ui.ago(change.created_at)

    def purchase(self, change: Change) -> str:
        page, site = "webhooks_subscription_change", self.admin_site.name
        url = ui.admin_url(page, change.subscription_id, site=site)
        return format_html('<a href="{}">{}</a>', url, change.subscription)

    def difference(self, change: Change) -> str:
        return summary(change)


class ImportItemAdmin(RecordAdmin):
    list_display = ["identifier", "source", "customer_id", "state", "error"]
    list_display_links = None
    list_filter = ["state", "source"]
    list_select_related = ["source"]
    search_fields = ["identifier"]
