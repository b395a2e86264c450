"""`{% load jobs_ui %}`: the pieces of `jobs.ui`, aimed at the admin site that is being shown."""

from django import template
from django.template import Context

from jobs import ui

register = template.Library()

register.filter(ui.ago)
register.filter(ui.duration)
register.filter(ui.json_block)
register.simple_tag(ui.badge)
register.simple_tag(ui.sparkline)


@register.filter
def number(value: int, cap: int | None = None) -> str:
    """With thousands separated, and a plus where counting stopped at `cap`."""
    return f"{cap:,}+" if cap and value >= cap else f"{value or 0:,}"


@register.simple_tag(takes_context=True)
def admin_url(context: Context, name: str, *args: object) -> str:
    return ui.admin_url(name, *args, site=_site(context))


@register.simple_tag(takes_context=True)
def job_link(context: Context, job_id: int | None, text: str = "") -> str:
    return ui.job_link(job_id, text, site=_site(context))


@register.simple_tag(takes_context=True)
def flow_link(context: Context, flow_id: int | None, text: str = "") -> str:
    return ui.flow_link(flow_id, text, site=_site(context))


@register.simple_tag(takes_context=True)
def flow_graph(context: Context, flow_id: int | None) -> str:
    return ui.flow_graph(flow_id, site=_site(context))


def _site(context: Context) -> str:
    return getattr(getattr(context, "request", None), "current_app", None) or "admin"
