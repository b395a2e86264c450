"""What calls to Apple and to Google have in common: where they go and how they fail."""

import functools
from typing import TYPE_CHECKING

import jobs
from jobs import http
from jobs.secrets import MissingSecret, secret
from webhooks import fields
from webhooks.conf import conf
from webhooks.errors import Rejected
from webhooks.models import Source

if TYPE_CHECKING:
    from httpx import Response


class StoreTrouble(Exception):
    """The store may well answer the same request later."""


class Refusal(jobs.PermanentError):
    """The store will not answer this request. Others may work."""

    def __init__(self, message: str, *, status: int = 0, code: int = 0) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


class NoAccess(jobs.PermanentError):
    """No request for this source will work until its credentials are fixed."""


def address(source: Source, real: str, at_stand_in: str) -> str:
    """The store's address. A stand-in's source never gets the real one."""
    if not source.uses_stand_in:
        return real
    if url := conf().STAND_IN_URL:
        return url + at_stand_in
    raise NoAccess(f'{source} belongs to a stand-in, and WEBHOOKS["STAND_IN_URL"] is not set.')


def credentials(source: Source) -> str:
    """The text of the source's key."""
    if not source.credentials:
        raise NoAccess(f"{source} has no credentials, so the store cannot be asked. Add them.")
    try:
        return secret(source.credentials)
    except MissingSecret as error:
        raise NoAccess(str(error)) from None


def limit(source: Source, bucket: str, per_second: int) -> tuple[str, str] | None:
    """A rate limit that all workers share, and that a 429 holds for all of them."""
    if source.uses_stand_in and not conf().STAND_IN_IS_RATE_LIMITED:
        return None
    return f"webhooks:{bucket}", f"{max(per_second, 1)}/s"


@functools.cache
def client(judge: http.Judge) -> "http.Client":
    """Hundreds of apps have a limit each, but need only one pool: see `with_limit`."""
    return http.Client(judge=judge, timeout=20)


def answer_in(response: "Response", store: str) -> fields.Json:
    """A success that is not JSON, such as a proxy's page, is worth a retry."""
    try:
        return fields.parse(response.content, f"{store}'s answer")
    except Rejected as rejected:
        raise StoreTrouble(str(rejected)) from None
