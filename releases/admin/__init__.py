from django.contrib import admin

from jobs import ui
from jobs.models import Flow, Job
from releases.admin.apps import AppAdmin
from releases.admin.fleet import FleetAdmin
from releases.admin.releases import ReleaseAdmin
from releases.models import App, Fleet, Release


def register(site: admin.AdminSite) -> None:
    """Add the pages to a custom admin site."""
    site.register(App, AppAdmin)
    site.register(Fleet, FleetAdmin)
    site.register(Release, ReleaseAdmin)


register(admin.site)


@ui.link_back(flow="release")
def release_of_flow(flow: Flow) -> Release | None:
    return Release.objects.filter(flow_ids__contains=[flow.pk]).first()


@ui.link_back(handler="releases.")
def release_of_job(job: Job) -> Release | None:
    submission_id = job.arguments.get("submission_id")
    return Release.objects.filter(submissions=submission_id).first() if submission_id else None
