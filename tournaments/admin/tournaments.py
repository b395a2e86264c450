from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.http import content_disposition_header
from django.utils.text import Truncator

import tournaments
from jobs import ui
from tournaments.admin import board, bracket
from tournaments.admin.badges import badge
from tournaments.admin.forms import StartForm
from tournaments.models import Round, Tournament
from tournaments.reports import export


class TournamentAdmin(ui.PageMixin):
    list_display = ["name", "status", "format", "judge", "rounds", "leader", "created"]
    list_filter = ["state", "format", "judge"]
    search_fields = ["name", "series"]
    actions = None

    class Media:
        css = {"all": ["tournaments/tournaments.css"]}

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("<int:pk>/operate/", self.operate, "operate"),
            self.route("<int:pk>/bracket/", self.bracket, "bracket"),
            self.route("<int:pk>/export/<str:file>", self.export, "export"),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Tournament]:
        closed = Round.objects.filter(tournament=OuterRef("pk")).closed().reverse()
        rows: QuerySet[Tournament] = super().get_queryset(request)
        return rows.annotate(
            rounds_closed=Subquery(closed.values("number")[:1]),
            last_leader=Subquery(closed.values("leader")[:1]),
        )

    @admin.display(description="State", ordering="state")
    def status(self, tournament: Tournament) -> str:
        return badge(tournament)

    def rounds(self, tournament: Any) -> str:
        return f"{tournament.rounds_closed or 0} of {tournament.rounds_planned}"

    def leader(self, tournament: Any) -> str | None:
        return Truncator(tournament.last_leader).chars(30) if tournament.last_leader else None

    @admin.display(ordering="created_at")
    def created(self, tournament: Tournament) -> str:
        return ui.ago(tournament.created_at)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = StartForm(request.POST, request.FILES) if request.method == "POST" else StartForm()
        if tournament := form.create():
            self.log_addition(request, tournament, [{"added": {}}])
            return self._back_to(tournament)
        return self.page(request, "tournaments/add.html", "New tournament", form=form, refresh=0)

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        tournament = self._find(request, object_id)
        return self.page(
            request,
            "tournaments/tournament.html",
            tournament.name,
            may_operate=self._may_operate(request, tournament),
            may_delete=self.has_delete_permission(request, tournament),
            **board.context(tournament, request.GET.get("page")),
        )

    def bracket(self, request: HttpRequest, pk: int) -> HttpResponse:
        tournament = self._find(request, pk)
        return self.page(
            request,
            "tournaments/bracket.html",
            "Bracket",
            tournament=tournament,
            bracket=bracket.draw(tournament),
            refresh=5 if tournament.is_running else 0,
        )

    def operate(self, request: HttpRequest, pk: int) -> HttpResponse:
        if request.method != "POST":
            return HttpResponseNotAllowed(["POST"])
        tournament, action = self._find(request, pk), request.POST.get("action")
        if not self._may_operate(request, tournament):
            raise PermissionDenied
        try:
            _operate(
                tournament, action, request.POST.get("budget", ""), request.user.get_username()
            )
        except tournaments.InputError as error:
            self.message_user(request, str(error), messages.ERROR)
        else:
            self.log_change(request, tournament, f"Chose to {action}.")
        return self._back_to(tournament)

    def export(self, request: HttpRequest, pk: int, file: str) -> HttpResponse:
        subject, _, kind = file.partition(".")
        if subject not in ("standings", "comparisons") or kind not in ("csv", "json"):
            raise Http404
        tournament, comparisons = self._find(request, pk), subject == "comparisons"
        if comparisons and not request.user.has_perm("tournaments.view_comparison"):
            raise PermissionDenied
        return HttpResponse(
            export.render(tournament, comparisons=comparisons, as_json=kind == "json"),
            content_type="application/json" if kind == "json" else "text/csv; charset=utf-8",
            headers={
                "Content-Disposition": content_disposition_header(True, f"tournament-{pk}-{file}")
            },
        )

    def has_delete_permission(self, request: HttpRequest, obj: Tournament | None = None) -> bool:
        return super().has_delete_permission(request, obj) and not (obj and obj.is_running)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Counts, because listing every comparison would take minutes."""
        [tournament] = objs
        counts = {
            "entrants": tournament.entrants.count(),
            "comparisons": tournament.comparisons.count(),
        }
        return [str(tournament)], counts, set(), []

    def _may_operate(self, request: HttpRequest, tournament: Tournament) -> bool:
        may_start = tournament.state == Tournament.State.READY and self.has_add_permission(request)
        return may_start or self.has_change_permission(request, tournament)

    def _find(self, request: HttpRequest, pk: int | str) -> Tournament:
        if not self.has_view_permission(request):
            raise PermissionDenied
        tournament: Tournament | None = self.get_object(request, str(pk))
        if tournament is None:
            raise Http404("There is no such tournament.")
        return tournament

    def _back_to(self, tournament: Tournament) -> HttpResponse:
        site = self.admin_site.name
        return redirect(ui.admin_url("tournaments_tournament_change", tournament.pk, site=site))


def _operate(tournament: Tournament, action: str | None, budget: str, by: str) -> None:
    if action == "pause":
        tournaments.pause(tournament, by=by)
    elif action == "cancel":
        tournaments.cancel(tournament, by=by)
    elif action != "resume":
        raise tournaments.InputError("Choose to pause, cancel or resume.")
    elif budget and not (budget.isdecimal() and len(budget) < 19):
        raise tournaments.InputError("The budget must be a number of calls.")
    else:
        tournaments.resume(tournament, budget=int(budget) if budget else None, by=by)
