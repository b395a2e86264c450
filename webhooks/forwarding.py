"""Passing Apple's notifications on to the system that used to receive them."""

import functools
from http import HTTPStatus
from typing import TYPE_CHECKING

import jobs
from jobs import http
from webhooks import queues
from webhooks.conf import conf
from webhooks.models import Notification

if TYPE_CHECKING:
    from httpx import Response


class NotAccepted(Exception):
    """The old system did not answer 2xx. Like Apple, we try again whatever it said."""


@jobs.handler(name="webhooks.forward", queue=queues.FORWARDING, max_attempts=30, timeout=60)
def forward(notification_id: int) -> int | jobs.NothingToDo:
    """Post the body as it arrived, and return the old system's status."""
    notification = Notification.objects.select_related("source").get(pk=notification_id)
    source = notification.source
    if not source.forward_to:
        return jobs.NothingToDo("The source no longer forwards.")
    if not (url := conf().FORWARD_URLS.get(source.forward_to)):
        raise jobs.PermanentError(f'Add {source.forward_to!r} to WEBHOOKS["FORWARD_URLS"].')
    response = _client().post(
        url.replace("{slug}", source.slug).replace("{bundle_id}", source.bundle_id),
        content=bytes(notification.body),
        headers={"Content-Type": "application/json"},
    )
    return response.status_code


@functools.cache
def _client() -> "http.Client":
    return http.Client(timeout=20, judge=_judge)


def _judge(response: "Response") -> Exception | None:
    if response.is_success:
        return None
    if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
        return http.judge(response)
    return NotAccepted(f"The old system answered {response.status_code}.")
