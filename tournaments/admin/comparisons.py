from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import PermissionDenied
from django.db.models import Model, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.text import Truncator

import jobs
from jobs import ui
from jobs.models import Job
from tournaments.admin.badges import badge, tone_of
from tournaments.models import Comparison, Entrant, Round, Tournament, Winner


class ByRecord(admin.SimpleListFilter):
    """A filter that links lead to. It lists only the chosen record, because there are many."""

    model: type[Model]

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        value = self.value() or ""
        if value and not (value.isdecimal() and len(value) < 19):
            raise IncorrectLookupParameters
        chosen = self.model._default_manager.filter(pk=value).first() if value else None
        return [(value, str(chosen or "Deleted"))] if value else []

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(self.condition(int(self.value() or 0)))

    def condition(self, pk: int) -> Q:
        raise NotImplementedError


class ByTournament(ByRecord):
    title, parameter_name, model = "tournament", "tournament", Tournament

    def condition(self, pk: int) -> Q:
        return Q(round__tournament=pk)


class ByRound(ByRecord):
    title, parameter_name, model = "round", "round", Round

    def condition(self, pk: int) -> Q:
        return Q(round=pk)


class ByEntrant(ByRecord):
    title, parameter_name, model = "entrant", "entrant", Entrant

    def condition(self, pk: int) -> Q:
        return Q(round__tournament__entrants=pk) & (Q(left=pk) | Q(right=pk))


class ComparisonAdmin(ui.ReadOnlyMixin):
    list_display = ["pair", "tournament", "round_number", "status", "won_by", "why", "job"]
    list_filter = [ByTournament, ByRound, ByEntrant, "state"]
    list_select_related = ["left", "right", "round__tournament"]
    sortable_by = ()

    class Media:
        css = {"all": ["tournaments/tournaments.css"]}

    @admin.display(description="Comparison")
    def pair(self, comparison: Comparison) -> str:
        return " v ".join(
            Truncator(each).chars(40) for each in (comparison.left.name, comparison.right.name)
        )

    def tournament(self, comparison: Comparison) -> str:
        return Truncator(comparison.round.tournament.name).chars(40)

    @admin.display(description="Round")
    def round_number(self, comparison: Comparison) -> int:
        return comparison.round.number

    @admin.display(description="State")
    def status(self, comparison: Comparison) -> str:
        return badge(comparison)

    @admin.display(description="Winner")
    def won_by(self, comparison: Comparison) -> str:
        return Truncator(_name_of(comparison.winner, comparison)).chars(40)

    @admin.display(description="Reasons")
    def why(self, comparison: Comparison) -> str:
        return Truncator(comparison.error or comparison.reasons).chars(60)

    def job(self, comparison: Comparison) -> str:
        return ui.job_link(comparison.job_id, str(comparison.job_id), site=self.admin_site.name)

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        comparison: Comparison | None = self.get_object(request, object_id)
        if comparison is None:
            raise Http404("There is no such comparison.")
        tournament = comparison.round.tournament
        job = Job.objects.filter(pk=comparison.job_id or 0).first()
        is_pending = comparison.state == Comparison.State.PENDING
        return self.page(
            request,
            "tournaments/comparison.html",
            self.pair(comparison),
            comparison=comparison,
            tournament=tournament,
            badge=badge(comparison),
            tone=tone_of(comparison),
            winner=_name_of(comparison.winner, comparison),
            sides=[comparison.left, comparison.right],
            answers=[
                (each, _name_of(each.winner, comparison)) for each in comparison.answers.all()
            ],
            explanation=jobs.explain(job) if job else "",
            refresh=2 if is_pending and tournament.is_running else 0,
        )


def _name_of(winner: str, comparison: Comparison) -> str:
    names = {
        Winner.LEFT: comparison.left.name,
        Winner.RIGHT: comparison.right.name,
        Winner.TIE: "A draw",
    }
    return names[Winner(winner)] if winner else ""
