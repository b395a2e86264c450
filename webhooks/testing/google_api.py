"""The stand-in Play Developer API, with Google's token service and signing keys."""

import functools
import secrets
import time
from typing import Any

import jwt
import orjson
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from django.http import HttpRequest
from jwt.algorithms import RSAAlgorithm

from webhooks.fields import Json
from webhooks.testing.app import ApiError
from webhooks.testing.google import GoogleApp, GooglePurchase

PAGE = 20


@functools.cache
def _key() -> rsa.RSAPrivateKey:
    """One for the process: RSA keys are slow to make."""
    return rsa.generate_private_key(65537, 2048)


class GoogleApi:
    def __init__(self) -> None:
        self.apps: dict[str, GoogleApp] = {}
        self.key_id = secrets.token_hex(8)
        self.key_fetches = 0
        self.serves_keys = True
        self._access_token = secrets.token_hex(16)

    @property
    def credentials(self) -> str:
        pem = _key().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
        # The id tells this run's credentials from those of an earlier one on the same port.
        account = {"client_email": "api@stand-in.invalid", "private_key_id": self._access_token[:8]}
        return orjson.dumps(account | {"private_key": pem}).decode()

    def push_token(self, email: str, audience: str, /, **overrides: Any) -> str:
        now = int(time.time())
        claims = {
            "iss": "https://accounts.google.com",
            "aud": audience,
            "email": email,
            "email_verified": True,
            "iat": now,
            "exp": now + 3600,
        }
        return jwt.encode(claims | overrides, _key(), "RS256", {"kid": self.key_id})

    def answer(self, request: HttpRequest, path: list[str]) -> Json:
        match path:
            case ["certs"] if self.serves_keys:
                self.key_fetches += 1
                key = RSAAlgorithm.to_jwk(_key().public_key(), as_dict=True)
                return {"keys": [key | {"kid": self.key_id, "alg": "RS256"}]}
            case ["token"]:
                return self._grant(request)
            case ["androidpublisher", "v3", "applications", package, *rest]:
                is_known = request.headers.get("Authorization") == f"Bearer {self._access_token}"
                if not is_known or package not in self.apps:
                    raise _error(401, "The current user has insufficient permissions.")
                self.apps[package].admit(request)
                return _answer_for(self.apps[package], request, rest)
        raise _error(404, "No such endpoint.")

    def _grant(self, request: HttpRequest) -> Json:
        assertion, audience = (
            request.POST.get("assertion", ""),
            f"http://{request.headers['Host']}{request.path}",
        )
        try:
            jwt.decode(assertion, _key().public_key(), ["RS256"], audience=audience)
        except jwt.PyJWTError:
            raise ApiError(400, {"error": "invalid_grant"}) from None
        return {"access_token": self._access_token, "expires_in": 3600}


def _answer_for(app: GoogleApp, request: HttpRequest, path: list[str]) -> Json:
    match request.method, path:
        case "GET", ["purchases", "subscriptionsv2" | "productsv2" as kind, "tokens", token]:
            return _purchase(app, kind, token).resource()
        case "POST", ["purchases", kind, _, "tokens", action] if action.endswith(":acknowledge"):
            purchase = _purchase(app, kind, action.removesuffix(":acknowledge"))
            purchase.is_acknowledged = True
            purchase.extra.pop("outOfAppPurchaseContext", None)
            return {}
        case "GET", ["orders", order_id] if order_id in app.orders:
            return app.orders[order_id]
        case "GET", ["purchases", "voidedpurchases"]:
            return _voided(app, request)
    raise _error(404, "Not found.")


def _purchase(app: GoogleApp, kind: str, token: str) -> GooglePurchase:
    purchase = app.purchases.get(token)
    if purchase is None or bool(purchase.days) != kind.startswith("subscriptions"):
        raise _error(400, "Invalid Value")
    if purchase.is_gone:
        raise _error(410, "The purchase token is no longer valid.")
    return purchase


def _voided(app: GoogleApp, request: HttpRequest) -> Json:
    start, end = int(request.GET["startTime"]), int(request.GET["endTime"])
    found = [
        {key: value for key, value in each.items() if key != "is_one_time"}
        for each in app.voided
        if start <= int(each["voidedTimeMillis"]) <= end
        and (each["is_one_time"] or request.GET.get("type") == "1")
    ]
    following = int(request.GET.get("token", 0)) + PAGE
    more = {"tokenPagination": {"nextPageToken": str(following)}} if following < len(found) else {}
    return {"voidedPurchases": found[following - PAGE : following], **more}


def _error(status: int, message: str) -> ApiError:
    return ApiError(status, {"error": {"code": status, "message": message}})
