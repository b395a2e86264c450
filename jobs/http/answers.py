"""What each kind of answer means for a job, and how to tell of it without a credential."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING

from jobs.errors import PermanentError, RetryLater
from jobs.redaction import MASK, scrub

if TYPE_CHECKING:
    import httpx

DEFAULT_WAIT = 30.0
MAX_WAIT = 24 * 3600.0

_PLAIN_HEADERS = {"accept", "accept-encoding", "connection", "host", "user-agent"}


class HttpError(Exception):
    """A request that failed. `response` is None if none came."""

    def __init__(self, message: str, response: httpx.Response | None = None) -> None:
        super().__init__(message)
        self.response = response


class Unavailable(HttpError):
    """A 5xx or a network error, which is retried. The request may have taken effect."""


class Refused(HttpError, PermanentError):
    """A 4xx. Sending the same request again would not help."""


Judge = Callable[["httpx.Response"], Exception | None]


def judge(response: httpx.Response) -> Exception | None:
    """The exception that a response calls for, if any."""
    status = response.status_code
    if status == 429 or (status == 503 and "Retry-After" in response.headers):
        return RetryLater(retry_after(response), describe(response))
    if status >= 500 or status == 408:
        return Unavailable(describe(response), response)
    if status >= 400 or response.has_redirect_location:
        return Refused(describe(response), response)
    return None


def retry_after(response: httpx.Response) -> float:
    """The seconds that `Retry-After` asks for, as a number or as a date, up to a day."""
    text = response.headers.get("Retry-After", "").strip()
    try:
        if text.replace(".", "", 1).isdecimal():
            wait = float(text)
        else:
            moment = parsedate_to_datetime(text)
            wait = (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    except (ValueError, OverflowError):
        return DEFAULT_WAIT
    return min(max(wait, 0.1), MAX_WAIT)


def describe(response: httpx.Response) -> str:
    """The request, the status and the start of the answer, with no credential that was sent."""
    request = response.request
    body = " ".join(without_credentials(response.text[:5000], request).split())[:300]
    return f"{name_of(request)} answered {response.status_code}. {body}".strip()


def name_of(request: httpx.Request) -> str:
    """Long path segments are left out too: some services put the credential there."""
    url = request.url
    path = "/".join(
        MASK if len(part) >= 24 and not part.isalpha() else part for part in url.path.split("/")
    )
    return f"{request.method} {url.scheme}://{url.netloc.decode()}{path}"


def without_credentials(text: str, request: httpx.Request) -> str:
    """Services echo what they were sent, so mask every value that could be a credential."""
    headers = [
        v
        for k, v in request.headers.items()
        if k not in _PLAIN_HEADERS and not k.startswith("content-")
    ]
    sent = [*headers, *request.url.params.values(), request.url.password]
    for secret in sorted({word for value in sent for word in value.split()}, key=len, reverse=True):
        if len(secret) >= 8:
            text = text.replace(secret, MASK)
    return scrub(text, 5000)
