"""The stand-in App Store Server API."""

from collections.abc import Callable

import jwt
import orjson
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from django.http import HttpRequest

from webhooks.fields import Json
from webhooks.testing.app import DAY, ApiError, Parcel
from webhooks.testing.apple import AppleApp, ApplePurchase

PAGE = 20


class AppleApi:
    def __init__(self, deliver_now: Callable[[Parcel], None]) -> None:
        self.apps: dict[str, AppleApp] = {}
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._deliver_now = deliver_now
        self._tests: list[Parcel] = []
        self._bundle_by_bearer: dict[str, str] = {}

    @property
    def credentials(self) -> str:
        return self._key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()

    def answer(self, request: HttpRequest, environment: str, path: list[str]) -> Json:
        app = self._authenticate(request)
        app.admit(request)
        match request.method, path:
            case "POST", ["v1", "notifications", "history"]:
                return _history(app, environment, request)
            case "GET", ["v1", "subscriptions", transaction_id]:
                return _statuses(_purchase(app, environment, transaction_id))
            case "GET", ["v1", "transactions", transaction_id]:
                purchase = _purchase(app, environment, transaction_id)
                ids = [each["transactionId"] for each in purchase.transactions]
                return {
                    "signedTransactionInfo": purchase.signed_transaction(ids.index(transaction_id))
                }
            case "GET", ["v2", "history", transaction_id]:
                return _transactions(_purchase(app, environment, transaction_id), request)
            case "POST", ["v1", "notifications", "test"]:
                self._tests.append(parcel := app.notify("TEST", environment=environment))
                self._deliver_now(parcel)
                return {"testNotificationToken": str(len(self._tests) - 1)}
            case "GET", ["v1", "notifications", "test", token]:
                parcel = self._tests[int(token)]
                if not parcel.attempts:
                    raise _error(4040008, "Not sent yet.")
                return _record(parcel)
        raise _error(4040000, "No such endpoint.")

    def _authenticate(self, request: HttpRequest) -> AppleApp:
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        try:
            if bearer not in self._bundle_by_bearer:
                key = self._key.public_key()
                claims = jwt.decode(bearer, key, ["ES256"], audience="appstoreconnect-v1")
                self._bundle_by_bearer[bearer] = claims["bid"]
            return self.apps[self._bundle_by_bearer[bearer]]
        except (jwt.PyJWTError, KeyError):
            raise ApiError(401, {}) from None


def _history(app: AppleApp, environment: str, request: HttpRequest) -> Json:
    window = orjson.loads(request.body)
    start, end = window["startDate"], window["endDate"]
    if start < app.world.clock() - (180 if environment == "Production" else 30) * DAY:
        raise _error(4000012, "The start date is too far in the past.")
    if start >= end:
        raise _error(4000013, "The end date precedes the start date.")
    issued_for, _, first = request.GET.get("paginationToken", f"{start}-{end}:0").partition(":")
    if issued_for != f"{start}-{end}":
        raise _error(4000014, "The pagination token is invalid.")
    found: list[Json] = []
    for position in range(int(first), len(app.history)):
        sent = app.history[position]
        if sent.environment == environment and start <= sent.at <= end:
            if len(found) == PAGE:
                token = f"{issued_for}:{position}"
                return {"notificationHistory": found, "hasMore": True, "paginationToken": token}
            found.append(_record(sent.parcel))
    return {"notificationHistory": found, "hasMore": False}


def _record(parcel: Parcel) -> Json:
    attempts = [{"sendAttemptResult": result} for result in parcel.attempts[:6]]
    return {**orjson.loads(parcel.body), "sendAttempts": attempts}


def _statuses(purchase: ApplePurchase) -> Json:
    latest = {"originalTransactionId": purchase.id, **purchase.signed_state()}
    groups = [{"subscriptionGroupIdentifier": "1", "lastTransactions": [latest]}]
    return purchase.app.identity(purchase.environment) | {
        "data": groups if purchase.renewal else []
    }


def _transactions(purchase: ApplePurchase, request: HttpRequest) -> Json:
    first = int(request.GET.get("revision", 0))
    page = range(len(purchase.transactions))[first : first + PAGE]
    return {
        "signedTransactions": [purchase.signed_transaction(index) for index in page],
        "hasMore": page.stop < len(purchase.transactions),
        "revision": str(page.stop),
    }


def _purchase(app: AppleApp, environment: str, transaction_id: str) -> ApplePurchase:
    purchase = app.by_transaction.get((environment, transaction_id))
    if purchase is None:
        raise _error(4040010, "Transaction id not found.")
    return purchase


def _error(code: int, message: str) -> ApiError:
    return ApiError(code // 10_000, {"errorCode": code, "errorMessage": message})
