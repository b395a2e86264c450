"""Tags for the on-call pages only. Other apps use `jobs_ui`.

Django loads every tag library, even in a project without admin, so `jobs.admin` is imported late.
"""

from typing import Any

from django import template
from django.template import Context
from django.utils.html import format_html, format_html_join
from django.utils.http import urlencode

from jobs import ui
from jobs.models import Rollup
from jobs.operate import depths, runs
from jobs.operate.failures import Cause

register = template.Library()
register.filter("depth", depths.spell)


@register.simple_tag(takes_context=True)
def page(context: Context, name: str, /, *args: object, **query: object) -> str:
    """The address of an on-call page: `{% page "job_changelist" status="failed" %}`."""
    address = ui.admin_url(f"jobs_{name}", *args, site=context["request"].current_app)
    if isinstance(cause := query.pop("cause", None), Cause):
        query |= cause._asdict()
    # A cause with no exception class or line is still a cause, so those stay when empty.
    given = {key: value for key, value in query.items() if value or key in Cause._fields[1:]}
    return f"{address}?{urlencode(given)}" if given else address  # type: ignore[arg-type]


@register.simple_tag(takes_context=True)
def action(context: Context, slug: str, text: str, look: str = "", **subject: object) -> str:
    """A button that leads to the action's confirmation and back here, if the user may use it."""
    from jobs.admin.actions import is_allowed

    if not is_allowed(context["request"], slug):
        return ""
    back = subject.pop("next", context["request"].get_full_path())
    address = page(context, "job_action", slug, **subject, next=back)
    classes = f"jobs-button jobs-{look}" if look else "jobs-button"
    return format_html('<a class="{}" href="{}">{}</a>', classes, address, text)


@register.inclusion_tag("jobs/admin/parts/chart.html")
def chart(series: list[runs.Runs], period: runs.Period, measure: str, label: str) -> dict[str, Any]:
    from jobs.admin.charts import bars

    return {"label": label, **bars(series, period, measure)}


@register.simple_tag
def trend(series: list[runs.Runs]) -> str:
    fine, errors = [slot.fine for slot in series], [slot.errors for slot in series]
    return ui.sparkline(fine, errors, f"{sum(fine):,} runs succeeded and {sum(errors):,} failed")


@register.filter
def dotted(name: str) -> str:
    """A long name that wraps at its dots."""
    first, *rest = name.split(".")
    return format_html("{}{}", first, format_html_join("", ".<wbr>{}", zip(rest)))


@register.filter
def percentile(histogram: list[int], percent: int) -> str:
    bound = runs.percentile(histogram, percent / 100)
    if bound is None:
        return ui.duration(None)
    longest = Rollup.BUCKETS[-1]
    return f"> {ui.duration(longest)}" if bound > longest else f"≤ {ui.duration(bound)}"


@register.filter
def share(part: int, whole: int) -> str:
    """A percentage that is 0 only for none, and 100 only for all."""
    if not whole:
        return ui.duration(None)
    percent = 100 * part / whole
    return "<1%" if 0 < percent < 1 else f"{int(percent)}%"
