"""The admin pages. Each parses its input, calls one function and reports what happened."""

from django.contrib import admin

from jobs import ui
from jobs.models import Flow, Job
from tournaments.admin.comparisons import ComparisonAdmin
from tournaments.admin.tournaments import TournamentAdmin
from tournaments.models import Comparison, Tournament


def register(site: admin.AdminSite) -> None:
    """Add the pages to an admin site of your own. The default site has them already."""
    site.register(Tournament, TournamentAdmin)
    site.register(Comparison, ComparisonAdmin)


@ui.link_back(flow="Tournament ")
def tournament_of(flow: Flow) -> Tournament | None:
    return Tournament.objects.filter(flow_id=flow.pk).first()


@ui.link_back(handler="tournaments.")
def comparison_of(job: Job) -> Comparison | None:
    theirs = Comparison.objects.filter(round__tournament=job.arguments.get("tournament_id", 0))
    return theirs.filter(job_id=job.pk).first()


register(admin.site)
