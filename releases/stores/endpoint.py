"""A store's address, and the HTTP client that is made for it.

Every command imports this module, so httpx is imported only where it is used.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import jobs.http
from releases.errors import BadInput

if TYPE_CHECKING:
    import ssl

    import httpx

TIMEOUT = (15, 120, 120, 120)  # To connect, to read, to write, and for a free connection.


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Where a store is, and how often one key may call it."""

    url: str
    rate: str | None
    is_sealed: bool = False  # A rehearsal's: no request may go anywhere else.

    def client(
        self, *, key: str = "", judge: jobs.http.Judge = jobs.http.judge
    ) -> jobs.http.Client:
        """Clients with one `key` share its rate, and its wait after a 429, across all workers."""
        return jobs.http.Client(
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
        from httpx import URL

        ours, other = URL(self.url), URL(url)
        if (ours.scheme, ours.netloc) != (other.scheme, other.netloc):
            raise BadInput(f"{ours.host} pointed at another host, {other.host}; it was not called.")

    def _seal(self, request: httpx.Request) -> None:
        self.require_own(request.url)


@functools.cache  # It takes longer to make than a request does.
def _tls() -> ssl.SSLContext:
    from httpx import create_ssl_context

    return create_ssl_context()
