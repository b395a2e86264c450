"""The client: shared rate limits, and a judge for every answer."""

import copy
import time
from typing import Any, Literal, Self

import httpx

from jobs.errors import RetryLater
from jobs.http import proxies
from jobs.http.answers import Judge, Unavailable, judge, name_of, without_credentials
from jobs.store import permits
from jobs.values import Rate

DEFAULT_TIMEOUT = httpx.Timeout(30, connect=10)
# A request waits this long for its turn under a limit. Past that, its job lets go of the worker.
MAX_SLEEP = 5.0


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
        if options.get("trust_env", True) and "transport" not in options:
            shared = {name: options[name] for name in proxies.OPTIONS if name in options}
            options["transport"] = proxies.Router(**shared)
        super().__init__(**{"timeout": DEFAULT_TIMEOUT, **options})
        self._limit = limit and (limit[0], Rate.parse(limit[1]))
        self._hold = hold
        self._judge = judge

    def with_limit(self, limit: tuple[str, str] | None) -> Self:
        """This client under another limit. They share their connections, so close neither."""
        other = copy.copy(self)
        other._limit = limit and (limit[0], Rate.parse(limit[1]))
        return other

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
            message = f"{name_of(request)} failed with {type(error).__name__}. {why}".strip()
            raise Unavailable(without_credentials(message, request)) from None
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
