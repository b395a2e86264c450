"""What the pages of rows that only code writes have in common."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest
from django.utils.html import format_html

from jobs import ui
from webhooks.models import Environment


class RecordAdmin(ui.ReadOnlyMixin):
    """The tables grow large, so search takes whole ids, which an index can find."""

    ordering = ["-pk"]
    list_per_page = 50
    sortable_by = ()

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        if not (terms := search_term.replace("\0", "").split()):
            return queryset, False
        return queryset.filter(self.matching(terms)), False

    def matching(self, terms: list[str]) -> Q:
        return Q(*[Q(**{f"{name}__in": terms}) for name in self.search_fields], _connector=Q.OR)

    @admin.display(description="Source")
    def sender(self, record: Any) -> str:
        sandbox = "Sandbox" if record.environment == Environment.SANDBOX else ""
        return format_html("{}<br><small>{}</small>", record.source, sandbox)

    def viewed(self, request: HttpRequest, object_id: str) -> Any:
        record = self.get_object(request, object_id)
        if not self.has_view_permission(request, record):
            raise PermissionDenied
        if record is None:
            raise Http404
        return record
