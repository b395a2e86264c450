"""Links from an app's pages to jobs and flows, and back to the app's records."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from django.contrib.admin.utils import quote
from django.db.models import Model
from django.http import HttpRequest
from django.urls import NoReverseMatch, reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import capfirst

from jobs import db
from jobs.models import Flow, Job

logger = logging.getLogger(__name__)

Finder = TypeVar("Finder", bound=Callable[..., Model | None])

_finders: list[tuple[str, str, Callable[..., Model | None]]] = []


@dataclass(frozen=True)
class Link:
    kind: str
    text: str
    url: str


def admin_url(name: str, *args: object, site: str = "admin") -> str:
    """The address of a page on the admin site of this name, or "" if the site lacks it."""
    try:
        return reverse(f"admin:{name}", args=[quote(str(arg)) for arg in args], current_app=site)
    except NoReverseMatch:
        return ""


def job_link(job_id: int | None, text: str = "", *, site: str = "admin") -> SafeString:
    """It makes no query. The page of a job that has been pruned says so."""
    return _link("job", job_id, text, site)


def flow_link(flow_id: int | None, text: str = "", *, site: str = "admin") -> SafeString:
    return _link("flow", flow_id, text, site)


def link_back(*, handler: str = "", flow: str = "") -> Callable[[Finder], Finder]:
    """Decorate a function from a `Job`, or a `Flow`, to the record that it works for, or None.

    It is asked about the jobs whose handler's name, or the flows whose name, starts with the
    given text. A job also shows the records of its flow.
    """
    if bool(handler) == bool(flow):
        raise ValueError("link_back needs either handler= or flow=.")

    def register(find: Finder) -> Finder:
        _finders.append((handler, flow, find))
        return find

    return register


def records(request: HttpRequest, site: str, job: Job | None, flow: Flow | None) -> list[Link]:
    """The records behind a job or a flow, as far as this user may see them."""
    links = []
    for record in dict.fromkeys(_found(job, flow)):
        meta = record._meta
        rights = [f"{meta.app_label}.{verb}_{meta.model_name}" for verb in ("view", "change")]
        if any(map(request.user.has_perm, rights)):
            url = admin_url(f"{meta.app_label}_{meta.model_name}_change", record.pk, site=site)
            links.append(Link(str(capfirst(meta.verbose_name)), str(record), url))
    return links


def _found(job: Job | None, flow: Flow | None) -> Iterator[Model]:
    for handler_name, flow_name, find in _finders:
        subject: Job | Flow
        if job and handler_name and job.handler.startswith(handler_name):
            subject = job
        elif flow and flow_name and flow.name.startswith(flow_name):
            subject = flow
        else:
            continue
        try:
            with db.atomic():
                record = find(subject)
        except Exception:  # A job with bad arguments is the very job whose page must open.
            logger.exception("Could not find the record behind %s.", subject)
        else:
            if record is not None:
                yield record


def _link(kind: str, pk: int | None, text: str, site: str) -> SafeString:
    if not pk:
        return format_html('<span class="jobs-quiet">{}</span>', "\N{EN DASH}")
    text = text or f"{kind} {pk}"
    url = admin_url(f"jobs_{kind}_change", pk, site=site)
    return format_html('<a href="{}">{}</a>', url, text) if url else format_html("{}", text)
