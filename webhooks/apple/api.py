"""The App Store Server API.

Apple's own client opens a connection for each call and drops the Retry-After header.
"""

import contextlib
import functools
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import jwt

import jobs
from webhooks import fields, stores
from webhooks.conf import conf
from webhooks.errors import Rejected
from webhooks.fields import Json
from webhooks.models import Environment, Source
from webhooks.stores import NoAccess, Refusal, StoreTrouble

if TYPE_CHECKING:
    from httpx import Response

_HOSTS: dict[str, str] = {
    Environment.PRODUCTION: "https://api.storekit.apple.com",
    Environment.SANDBOX: "https://api.storekit-sandbox.apple.com",
}
_RETRYABLE_NOT_FOUND = (4040002, 4040004, 4040006)
_TOKEN_SECONDS = 10 * 60


@dataclass(frozen=True, slots=True)
class AppStore:
    """One app's calls. Each raises what the job should do next: see `_judge`."""

    source: Source
    environment: str

    def notification_history(self, start: datetime, end: datetime, page_token: str = "") -> Json:
        return self._call(
            "POST",
            "v1/notifications/history",
            params={"paginationToken": page_token} if page_token else {},
            json={"startDate": fields.milliseconds(start), "endDate": fields.milliseconds(end)},
        )

    def subscription_statuses(self, transaction_id: str) -> list[Json]:
        """The latest state of every subscription that this transaction's buyer has."""
        groups = self._call("GET", "v1/subscriptions", transaction_id).get("data", [])
        return [item for group in groups for item in group.get("lastTransactions", [])]

    def transaction(self, transaction_id: str) -> Json:
        return self._call("GET", "v1/transactions", transaction_id)

    def transaction_history(self, transaction_id: str) -> Iterator[str]:
        """Every signed transaction of this transaction's buyer."""
        params: dict[str, str] = {}
        while True:
            page = self._call("GET", "v2/history", transaction_id, params=params)
            yield from page.get("signedTransactions", [])
            if not page.get("hasMore"):
                return
            params = {"revision": page["revision"]}

    def request_test_notification(self) -> str:
        return str(self._call("POST", "v1/notifications/test")["testNotificationToken"])

    def test_notification_attempts(self, token: str) -> list[str]:
        attempts = self._call("GET", "v1/notifications/test", token).get("sendAttempts", [])
        return [attempt["sendAttemptResult"] for attempt in attempts]

    def _call(self, method: str, endpoint: str, identifier: str = "", **options: Any) -> Json:
        source = self.source
        host = stores.address(source, _HOSTS[self.environment], f"/apple/{self.environment}")
        period = int(time.time()) // _TOKEN_SECONDS
        key = stores.credentials(source)
        bearer = _bearer(key, source.key_id, source.issuer_id, source.bundle_id, period)
        rate = 1 if endpoint.endswith("/test") else conf().APPLE_CALLS_PER_SECOND
        if self.environment == Environment.SANDBOX:
            rate //= 10  # As Apple's own limits are.
        bucket = f"apple:{source.bundle_id}:{self.environment}:{endpoint}"
        client = stores.client(_judge).with_limit(stores.limit(source, bucket, rate))
        response = client.request(
            method,
            f"{host}/inApps/{endpoint}/{quote(identifier, safe='')}".removesuffix("/"),
            headers={"Authorization": f"Bearer {bearer}"},
            **options,
        )
        return stores.answer_in(response, "Apple")


@functools.lru_cache(maxsize=4096)
def _bearer(key: str, key_id: str, issuer_id: str, bundle_id: str, period: int) -> str:
    """Signed once for each `period`, and good until well after it."""
    issued_at = period * _TOKEN_SECONDS - 60  # In case our clock is ahead of Apple's.
    claims = {
        "iss": issuer_id,
        "iat": issued_at,
        "exp": issued_at + 2 * _TOKEN_SECONDS,
        "aud": "appstoreconnect-v1",
        "bid": bundle_id,
    }
    try:
        return jwt.encode(claims, key.replace("\\n", "\n"), "ES256", {"kid": key_id})
    except (ValueError, TypeError, AttributeError, jwt.PyJWTError):
        raise NoAccess("The credentials are not the text of an In-App Purchase .p8 key.") from None


def _judge(response: "Response") -> Exception | None:
    status = response.status_code
    if response.is_success:
        return None
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return jobs.RetryLater(_wait(response), "Apple's rate limit was reached.", hold="group")
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return NoAccess(
            f"Apple refused the credentials ({status}). Check the issuer id, key id and key. "
            "Production also refuses an app that has never been released."
        )
    code, message = 0, ""
    with contextlib.suppress(Rejected):
        error = fields.parse(response.content)
        code, message = fields.integer(error, "errorCode") or 0, fields.text(error, "errorMessage")
    problem = f"Apple answered {status} {message}".strip()
    if response.is_server_error or code in _RETRYABLE_NOT_FOUND:
        return StoreTrouble(problem)
    return Refusal(problem, status=status, code=code)


def _wait(response: "Response") -> float:
    """Apple's Retry-After is a UNIX time in milliseconds, and its limits are per hour."""
    try:
        return min(max(int(response.headers["Retry-After"]) / 1000 - time.time(), 1), 3600)
    except (KeyError, ValueError):
        return 60
