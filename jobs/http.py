"""An HTTP client for handlers. It turns each kind of answer into what the job should do next."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal

import httpx

from jobs.errors import PermanentError, RetryLater
from jobs.redaction import MASK, scrub
from jobs.store import permits
from jobs.values import Rate

DEFAULT_TIMEOUT = httpx.Timeout(30, connect=10)
DEFAULT_WAIT = 30.0
MAX_WAIT = 24 * 3600.0
# A request waits this long for its turn under a limit. Past that, its job lets go of the worker.
MAX_SLEEP = 5.0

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


Judge = Callable[[httpx.Response], Exception | None]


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
    body = " ".join(_without_credentials(response.text[:5000], request).split())[:300]
    return f"{_name(request)} answered {response.status_code}. {body}".strip()


class Client(httpx.Client):
    """Keep one per service, to reuse its connections. It is safe to share between threads.

    `limit` is a name and a rate, which all workers share, and a 429 holds it for all of them.
    With `hold`, the job's queue or group starts nothing during such a wait either.
    """

    def __init__(
        self,
        *,
        limit: tuple[str, str] | None = None,
        hold: Literal["queue", "group"] | None = None,
        judge: Judge = judge,
        **options: Any,
    ) -> None:
        super().__init__(**{"timeout": DEFAULT_TIMEOUT, **options})
        self._limit = limit and (limit[0], Rate.parse(limit[1]))
        self._hold = hold
        self._judge = judge

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        """Every request passes here. It raises Unavailable, or whatever the judge returns."""
        self._wait_for_a_permit()
        try:
            response = super().send(request, **options)
            if not response.is_success:
                response.read()
        except httpx.RequestError as error:
            # The original is left out of the traceback, as it may quote a header or the URL.
            why = "" if isinstance(error, httpx.LocalProtocolError) else str(error)
            message = f"{_name(request)} failed with {type(error).__name__}. {why}".strip()
            raise Unavailable(_without_credentials(message, request)) from None
        verdict = self._judge(response)
        if isinstance(verdict, RetryLater):
            verdict.hold = verdict.hold or self._hold
            # Other waits may be about this one request, such as a report that is not ready.
            if self._limit and response.status_code == 429:
                permits.hold(self._limit[0], verdict.seconds)
        if verdict:
            raise verdict
        return response

    def _wait_for_a_permit(self) -> None:
        if self._limit:
            name, rate = self._limit
            give_up_at = time.monotonic() + MAX_SLEEP
            while wait := permits.take(name, rate):
                if time.monotonic() + wait > give_up_at:
                    raise RetryLater(wait, f"The limit {name} is spent, or held after a 429.")
                time.sleep(wait)


def _name(request: httpx.Request) -> str:
    """Long path segments are left out too: some services put the credential there."""
    url = request.url
    path = "/".join(
        MASK if len(part) >= 24 and not part.isalpha() else part for part in url.path.split("/")
    )
    return f"{request.method} {url.scheme}://{url.netloc.decode()}{path}"


def _without_credentials(text: str, request: httpx.Request) -> str:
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
