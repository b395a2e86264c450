"""What broke, and since when?"""

from contextlib import suppress

from django.http import HttpRequest

from jobs.admin.page import Page, as_id, cause_of, text
from jobs.admin.rows import listed
from jobs.models import Attempt, Job, Pause
from jobs.operate import failures
from jobs.operate.reasons import explain
from jobs.operate.runs import Period
from jobs.ui.status import statuses

SAMPLES = 20


def index(request: HttpRequest) -> Page:
    handler, period = text(request, "handler"), Period.last(60, 30)
    groups = [group for group in failures.groups() if handler in ("", group.cause.handler)]
    series = period.series("handler") if groups else {}
    context = {
        "rows": [(group, series.get(group.cause.handler) or period.blank()) for group in groups],
        "handler": handler,
        "cap": failures.CAP,
        "is_cut": len(groups) >= failures.MAX_GROUPS,
    }
    return Page("failures", "Failures", context)


def show(request: HttpRequest) -> Page:
    cause, period = cause_of(request), Period.last(60, 60)
    group = next((one for one in failures.groups() if one.cause == cause), None)
    given_up = list(cause.given_up().values_list("job_id", flat=True)[:SAMPLES])
    samples = Job.objects.filter(pk__in=given_up + (group.retrying[:SAMPLES] if group else []))
    context = {
        "cause": cause,
        "group": group,
        "cap": failures.CAP,
        "attempt": group and Attempt.objects.filter(pk=group.attempt_id).first(),
        "rows": listed(list(samples.order_by("-pk")[:SAMPLES])),
        "candidate": given_up[0] if given_up else None,
        "trial": _trial(as_id(text(request, "trial"))),
        "pause": Pause.objects.filter(handler=cause.handler, queue="").first(),
        "period": period,
        "series": period.series("handler").get(cause.handler) or period.blank(),
    }
    return Page("failure", str(cause), context)


def _trial(job_id: int | None) -> dict[str, object] | None:
    """How the job that was retried alone has fared, once it has been retried."""
    with suppress(Job.DoesNotExist):
        job = Job.objects.get(pk=job_id or 0, forgiven__gt=0)
        return {"job": job, "status": statuses([job])[job.pk], "reason": explain(job)}
    return None
