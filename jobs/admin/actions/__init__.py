"""Every button is a link to this one view. A GET asks for confirmation, and only a POST acts."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.http import url_has_allowed_host_and_scheme

from jobs.admin.actions import on_controls, on_jobs
from jobs.admin.actions.base import Action
from jobs.admin.page import Page, url
from jobs.admin.query import BadQuery
from jobs.errors import InvalidArguments, NotPossible, UnknownHandler

ACTIONS: dict[str, type[Action]] = {
    "retry": on_jobs.Retry,
    "run-now": on_jobs.RunNow,
    "cancel": on_jobs.Cancel,
    "dismiss": on_jobs.Dismiss,
    "retry-flow": on_controls.RetryFlow,
    "cancel-flow": on_controls.CancelFlow,
    "pause": on_controls.Pause,
    "resume": on_controls.Resume,
    "set-limits": on_controls.SetLimits,
    "clear-limits": on_controls.ClearLimits,
    "run-schedule": on_controls.RunSchedule,
}

_REFUSALS = (BadQuery, InvalidArguments, NotPossible, UnknownHandler)


def is_allowed(request: HttpRequest, slug: str) -> bool:
    return request.user.has_perm(f"jobs.{ACTIONS[slug].permission}")


def on_jobs_with(status: str, request: HttpRequest) -> list[tuple[str, str]]:
    """The slug and verb of what this user may do to a list of jobs. No status means any."""
    fitting: dict[str, type[on_jobs.OnJobs]] = {
        "retry": on_jobs.Retry,
        "run-now": on_jobs.RunNow,
        "cancel": on_jobs.Cancel,
    }
    return [
        (slug, action.verb)
        for slug, action in fitting.items()
        if status in ("", *action.applies_to) and is_allowed(request, slug)
    ]


def confirm(request: HttpRequest, slug: str) -> Page | HttpResponse:
    if slug not in ACTIONS:
        raise Http404
    if not is_allowed(request, slug):
        raise PermissionDenied
    back = request.GET.get("next", "")
    if not (back.startswith("/") and url_has_allowed_host_and_scheme(back, allowed_hosts=None)):
        back = url(request, "overview_changelist")
    try:
        action = ACTIONS[slug](request)
    except _REFUSALS as refusal:
        messages.warning(request, str(refusal))
        return HttpResponseRedirect(back)
    if action.is_valid():
        try:
            messages.success(request, action.perform())
            return HttpResponseRedirect(back)
        except _REFUSALS as refusal:
            action.add_error(None, str(refusal))
    first, _, rest = action.verb.partition(" ")
    title = " ".join(filter(None, [first, action.subject(), rest]))
    return Page("confirm", title, {"form": action, "back": back, "refresh": 0})
