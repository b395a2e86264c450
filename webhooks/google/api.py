"""The purchases part of the Google Play Developer API."""

import contextlib
import functools
import time
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import jwt

import jobs
from jobs.http import retry_after
from webhooks import fields, stores
from webhooks.conf import conf
from webhooks.errors import Rejected
from webhooks.fields import Json
from webhooks.models import Source
from webhooks.stores import NoAccess, Refusal, StoreTrouble

if TYPE_CHECKING:
    from httpx import Response

_HOST = "https://androidpublisher.googleapis.com"
_TOKEN_URL = "https://oauth2.googleapis.com/token"
_SCOPE = "https://www.googleapis.com/auth/androidpublisher"
_TOKEN_SECONDS = 30 * 60  # Google's last an hour.


@dataclass(frozen=True, slots=True)
class Play:
    """One app's calls. Each raises what the job should do next: see `_judge`."""

    source: Source

    def subscription(self, token: str) -> Json:
        return self._call(
            "GET", "subscriptions", f"purchases/subscriptionsv2/tokens/{_part(token)}"
        )

    def product(self, token: str) -> Json:
        return self._call("GET", "products", f"purchases/productsv2/tokens/{_part(token)}")

    def order(self, order_id: str) -> Json:
        return self._call("GET", "orders", f"orders/{_part(order_id)}")

    def acknowledge(self, product_id: str, token: str, *, is_one_time: bool) -> None:
        kind = "products" if is_one_time else "subscriptions"
        path = f"purchases/{kind}/{_part(product_id)}/tokens/{_part(token)}:acknowledge"
        self._call("POST", kind, path, json={})

    def voided_purchases(self, start: datetime, end: datetime, page_token: str = "") -> Json:
        window = {"startTime": fields.milliseconds(start), "endTime": fields.milliseconds(end)}
        # Without type=1, Google leaves subscriptions out.
        params = {"type": 1, **window, **({"token": page_token} if page_token else {})}
        return self._call("GET", "voided", "purchases/voidedpurchases", params=params)

    def _call(self, method: str, quota: str, path: str, **options: Any) -> Json:
        source = self.source
        host = stores.address(source, _HOST, "/google")
        token_url = stores.address(source, _TOKEN_URL, "/google/token")
        period = int(time.time()) // _TOKEN_SECONDS
        bearer = _access_token(stores.credentials(source), token_url, period)
        if quota == "voided":
            limit = stores.limit(source, f"google:{source.bundle_id}:voided", 1)
        else:  # Quotas belong to the Cloud project, so apps with one service account share them.
            bucket = f"google:{source.credentials}:{quota}"
            limit = stores.limit(source, bucket, conf().GOOGLE_CALLS_PER_SECOND)
        client = stores.client(_judge).with_limit(limit)
        response = client.request(
            method,
            f"{host}/androidpublisher/v3/applications/{source.bundle_id}/{path}",
            headers={"Authorization": f"Bearer {bearer}"},
            **options,
        )
        return stores.answer_in(response, "Google") if method == "GET" else {}


def _part(value: str) -> str:
    """One segment of a path, whatever a client sent as its token."""
    if not value.strip("."):
        raise Refusal("That is not a purchase token.")
    return quote(value, safe="")


@functools.lru_cache(maxsize=4096)
def _access_token(credentials: str, url: str, period: int) -> str:
    """`period` is only there to expire the cached token."""
    now = int(time.time())
    try:
        account = fields.parse(credentials)
        claims = {"iss": account["client_email"], "scope": _SCOPE, "aud": url}
        assertion = jwt.encode(
            claims | {"iat": now, "exp": now + 600}, account["private_key"], "RS256"
        )
    except (Rejected, KeyError, ValueError, TypeError, jwt.PyJWTError):
        raise NoAccess("The credentials are not a service account's JSON key.") from None
    grant = {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion}
    try:
        response = stores.client(_judge).post(url, data=grant)
    except Refusal as refusal:
        raise NoAccess(f"Google refused the service account's key ({refusal.status}).") from None
    return str(stores.answer_in(response, "Google")["access_token"])


def _judge(response: "Response") -> Exception | None:
    status = response.status_code
    if response.is_success:
        return None
    message = ""
    with contextlib.suppress(Rejected):
        message = fields.text(fields.child(fields.parse(response.content), "error"), "message")
    is_over_quota = status == HTTPStatus.FORBIDDEN and "quota" in message.lower()
    if status == HTTPStatus.TOO_MANY_REQUESTS or is_over_quota:
        return jobs.RetryLater(retry_after(response), "Google's quota was reached.", hold="group")
    problem = f"Google answered {status} {message}".strip()
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return NoAccess(f"{problem} Check the service account's permissions in Play Console.")
    if response.is_server_error or status == HTTPStatus.CONFLICT:
        return StoreTrouble(problem)
    return Refusal(problem, status=status)
