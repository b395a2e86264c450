import contextlib
from typing import Any
from uuid import UUID

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.html import format_html

from jobs import explain, ui
from jobs.models import Job
from webhooks import processing
from webhooks.admin.records import RecordAdmin
from webhooks.events import payload_of
from webhooks.models import Notification, Origin


class NotificationAdmin(RecordAdmin):
    list_display = ["event", "sender", "received", "duplicates", "status", "job"]
    list_filter = [("processed_at", admin.EmptyFieldListFilter), "origin", "environment", "source"]
    search_fields = ["original_transaction_id"]
    search_help_text = "An original transaction id, a purchase token or a notification UUID."
    actions = ["replay"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Notification]:
        return Notification.objects.with_job().select_related("source").defer("body")

    def matching(self, terms: list[str]) -> Q:
        found = super().matching(terms)
        for term in terms:
            with contextlib.suppress(ValueError):
                found |= Q(notification_uuid=UUID(term))
        return found

    def has_replay_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("webhooks.replay_notification")

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        notification = self.viewed(request, object_id)
        if request.method == "POST":
            if not self.has_replay_permission(request):
                raise PermissionDenied
            self.replay(request, Notification.objects.filter(pk=notification.pk))
            return HttpResponseRedirect(request.path)
        job = Job.objects.filter(pk=notification.job_id).first()
        is_waiting = job is not None and not job.is_finished
        return self.page(
            request,
            "webhooks/notification.html",
            str(notification),
            notification=notification,
            status=self.status(notification),
            why=explain(job) if job and job.state != "succeeded" else "",
            subscriptions=notification.source.subscriptions.filter(
                original_transaction_id=notification.original_transaction_id,
                **({"environment": notification.environment} if notification.environment else {}),
            ),
            payload=None if notification.pruned_at else payload_of(notification),
            may_replay=self.has_replay_permission(request) and not notification.pruned_at,
            refresh=5 if is_waiting else 0,
        )

    def event(self, notification: Notification) -> str:
        return format_html(
            "{}<br><small>{}</small>", notification.type or "-", notification.subtype
        )

    def received(self, notification: Notification) -> str:
        how = "" if notification.origin == Origin.LIVE else notification.get_origin_display()
        return format_html("{}<br><small>{}</small>", ui.ago(notification.received_at), how)

    def status(self, notification: Notification) -> str:
        if notification.processed_at:
            return ui.badge("Processed", "good")
        state = notification.job_state
        if state in ("failed", "cancelled", None):
            return ui.badge(f"Job {state or 'deleted'}", "bad")
        return ui.badge("Waiting", "idle")

    def job(self, notification: Notification) -> str:
        return ui.job_link(notification.job_id, site=self.admin_site.name)

    @admin.action(description="Replay selected notifications", permissions=["replay"])
    def replay(self, request: HttpRequest, selected: QuerySet[Notification]) -> None:
        outcome = processing.replay(selected, by=request.user.get_username())
        self.message_user(request, str(outcome))


@ui.link_back(handler="webhooks.process_notification")
def _processed_by(job: Job) -> Notification | None:
    return Notification.objects.defer("body").filter(**job.arguments).first()


@ui.link_back(handler="webhooks.forward")
def _forwarded_by(job: Job) -> Notification | None:
    return Notification.objects.defer("body").filter(pk=job.arguments["notification_id"]).first()
