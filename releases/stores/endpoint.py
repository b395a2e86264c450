import functools
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import httpx

import jobs
import jobs.http
from releases.errors import BadInput

Judge = Callable[[httpx.Response], Exception | None]
TIMEOUT = httpx.Timeout(120, connect=15)
_tls = functools.cache(httpx.create_ssl_context)  # It takes longer to make than a request does.


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Where a store is, and how often one key may call it."""

    url: str
    rate: str | None
    is_sealed: bool = False  # A rehearsal's: no request may go anywhere else.

    def client(self, *, key: str = "", judge: Judge = jobs.http.judge) -> jobs.http.Client:
        return _KeyClient(
            base_url=self.url,
            limit=(key, self.rate) if key and self.rate else None,
            judge=judge,
            timeout=TIMEOUT,
            verify=_tls(),
            follow_redirects=False,
            trust_env=not self.is_sealed,  # A proxy is somewhere else.
            event_hooks={"request": [self._seal] if self.is_sealed else []},
        )

    def require_own(self, url: str | httpx.URL) -> None:
        """For an address in a reply, before a token is sent to it."""
        ours, other = httpx.URL(self.url), httpx.URL(url)
        if (ours.scheme, ours.netloc) != (other.scheme, other.netloc):
            raise BadInput(f"{ours.host} pointed at another host, {other.host}; it was not called.")

    def _seal(self, request: httpx.Request) -> None:
        self.require_own(request.url)


class _KeyClient(jobs.http.Client):
    """A 429 is about the key, so this process holds back every app that shares it."""

    _held_until = 0.0

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        if (left := self._held_until - time.monotonic()) > 0:
            raise jobs.RetryLater(left, reason="Waiting out the store's rate limit for this key.")
        try:
            return super().send(request, **options)
        except jobs.RetryLater as wait:
            self._held_until = time.monotonic() + wait.seconds
            raise
