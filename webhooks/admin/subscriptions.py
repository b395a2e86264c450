from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from jobs import ui
from jobs.models import Job
from webhooks import fields
from webhooks.admin.logs import summary
from webhooks.admin.records import RecordAdmin
from webhooks.models import Change, Kind, Notification, Origin, State, Subscription
from webhooks.models.choices import REPAIRS

TIMELINE_LENGTH = 200


@dataclass(slots=True)
class Moment:
    """A line of the timeline: something that reached us, and what it changed."""

    at: datetime
    origin: Origin
    notification: Notification | None = None
    changes: list[tuple[Change, str]] = field(default_factory=list)

    @property
    def is_repair(self) -> bool:
        return self.origin in REPAIRS and bool(self.changes)


class SubscriptionAdmin(RecordAdmin):
    list_display = ["purchase", "sender", "product_id", "access", "expires", "customer"]
    list_filter = ["state", "environment", "product_type", "source"]
    list_select_related = ["source"]
    search_fields = ["original_transaction_id", "customer_id", "account_token"]
    search_help_text = "An original transaction id, purchase token, customer id or account token."

    def matching(self, terms: list[str]) -> Q:
        return super().matching([*terms, *map(fields.account_token, terms)])

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        row = self.viewed(request, object_id)
        return self.page(
            request,
            "webhooks/subscription.html",
            f"Subscription {row}",
            subscription=row,
            access=self.access(row),
            transactions=row.transactions.order_by("-purchased_at"),
            timeline=timeline(row),
            refresh=0,
        )

    def purchase(self, row: Subscription) -> str:
        return str(row)

    def access(self, row: Subscription) -> str:
        if row.is_entitled:
            in_grace = row.state == State.GRACE
            return ui.badge("Grace period", "warn") if in_grace else ui.badge("Entitled", "good")
        if row.state in (State.ACTIVE, State.GRACE):
            return ui.badge("Lapsed" if row.expires_at else row.get_product_type_display(), "off")
        return ui.badge(
            row.get_state_display(), "warn" if row.state == State.BILLING_RETRY else "off"
        )

    def expires(self, row: Subscription) -> str:
        return ui.ago(row.expires_at, "never" if row.is_entitled else "-")

    @admin.display(description="Customer or account")
    def customer(self, row: Subscription) -> str:
        return row.customer_id or row.account_token


def timeline(row: Subscription) -> list[Moment]:
    """Newest first."""
    notifications = row.source.notifications.defer("body").filter(
        original_transaction_id=row.original_transaction_id,
        environment=row.environment if row.source.kind == Kind.APPLE else "",
    )
    by_notification = {
        each.pk: Moment(each.received_at, Origin(each.origin), each)
        for each in notifications.order_by("-pk")[:TIMELINE_LENGTH]
    }
    moments = list(by_notification.values())
    for change in reversed(row.changes.order_by("-pk")[:TIMELINE_LENGTH]):
        moment = by_notification.get(change.notification_id or 0)
        if moment is None:
            moments.append(moment := Moment(change.created_at, Origin(change.origin)))
        moment.changes.append((change, summary(change)))
    return sorted(moments, key=lambda each: each.at, reverse=True)[:TIMELINE_LENGTH]


@ui.link_back(handler="webhooks.acknowledge")
@ui.link_back(handler="webhooks.confirm_claim")
def _subscription_of(job: Job) -> Subscription | None:
    return Subscription.objects.filter(pk=job.arguments["subscription_id"]).first()
