"""A Pub/Sub push. Its body is unsigned and is only a hint to ask Google for the real state."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

import jwt

from webhooks import fields
from webhooks.errors import Reason, Rejected
from webhooks.fields import Json
from webhooks.google import keys
from webhooks.models import Kind, Source
from webhooks.receiving.delivery import Delivery, Headers

UNREADABLE = "UNREADABLE"
SUBSCRIPTION_TYPES = {
    1: "RECOVERED",
    2: "RENEWED",
    3: "CANCELED",
    4: "PURCHASED",
    5: "ON_HOLD",
    6: "IN_GRACE_PERIOD",
    7: "RESTARTED",
    8: "PRICE_CHANGE_CONFIRMED",
    9: "DEFERRED",
    10: "PAUSED",
    11: "PAUSE_SCHEDULE_CHANGED",
    12: "REVOKED",
    13: "EXPIRED",
    17: "ITEMS_CHANGED",
    18: "CANCELLATION_SCHEDULED",
    19: "PRICE_CHANGE_UPDATED",
    20: "PENDING_PURCHASE_CANCELED",
    22: "PRICE_STEP_UP_CONSENT_UPDATED",
}
_ISSUERS = ["https://accounts.google.com", "accounts.google.com"]
_ONE_TIME_PRODUCT, _PARTIAL_REFUND = 2, 2


@dataclass(frozen=True, slots=True)
class Hint:
    """A purchase to look up."""

    token: str
    is_one_time: bool | None = None  # None: unknown.
    voided: Mapping[str, datetime] = field(default_factory=dict)  # By order id.


@dataclass(frozen=True, slots=True)
class _Message:
    type: str
    hint: Hint = field(default_factory=lambda: Hint(""))
    package: str = ""
    sent_at: datetime | None = None


def verify(source: Source, body: bytes, headers: Headers) -> Delivery:
    """Only the bearer token is checked. The delivery may be for a sibling of `source`."""
    _check_token(source, headers.get("Authorization", ""))
    envelope = fields.child(fields.parse(body), "message")
    message_id = fields.text(envelope, "messageId") or fields.text(envelope, "message_id")
    if not message_id:
        raise Rejected(Reason.MALFORMED, "The body is not a Pub/Sub message. Is it unwrapped?")
    message = _read(body)
    return Delivery(
        source if message.type == UNREADABLE else _source_for(message.package, source),
        body,
        message_id,
        message.type,
        original_transaction_id=message.hint.token,
        sent_at=message.sent_at,
    )


def hint_in(body: bytes) -> Hint:
    return _read(body).hint


def decode(body: bytes) -> Json:
    """The notification inside the envelope, or nothing if it cannot be read."""
    try:
        return fields.parse(base64.b64decode(fields.parse(body)["message"]["data"]))
    except (Rejected, KeyError, TypeError, ValueError):
        return {}


def _check_token(source: Source, authorization: str) -> None:
    token = authorization.partition(" ")[2]
    try:
        key = keys.signing_key(source, jwt.get_unverified_header(token).get("kid", ""))
        claims = jwt.decode(
            token,
            key,
            algorithms=["RS256"],
            audience=source.push_audience,
            issuer=_ISSUERS,
            leeway=60,
            options={"require": ["exp", "iat"]},
        )
    except jwt.InvalidAudienceError:
        raise Rejected(Reason.WRONG_SENDER, "The token is for another audience.") from None
    except (jwt.ExpiredSignatureError, jwt.ImmatureSignatureError):
        raise Rejected(Reason.STALE, "The token has expired, or is not valid yet.") from None
    except jwt.PyJWTError:
        raise Rejected(Reason.BAD_SIGNATURE, "There is no bearer token from Google.") from None
    # Any service account can get a token for any audience, so this is the check that counts.
    if claims.get("email") != source.push_account or claims.get("email_verified") is not True:
        raise Rejected(Reason.WRONG_SENDER, "The token is another service account's.")


def _source_for(package: str, source: Source) -> Source:
    """Apps may share a topic. The push goes to a sibling only if it would accept the same token."""
    if package == source.bundle_id:
        return source
    sibling = Source.objects.filter(
        kind=Kind.GOOGLE,
        is_active=True,
        bundle_id=package,
        push_account=source.push_account,
        push_audience=source.push_audience,
        uses_stand_in=source.uses_stand_in,
    ).first()
    if sibling is None:
        raise Rejected(Reason.WRONG_APP, "The notification is for another package.")
    return sibling


def _read(body: bytes) -> _Message:
    """Refusing an authentic message would slow its whole topic, so a bad one is kept as such."""
    payload = decode(body)
    try:
        package = fields.text(payload, "packageName")
        sent_at = fields.moment(payload, "eventTimeMillis")
        name, hint = _classify(payload, sent_at or datetime.now(UTC))
    except Rejected:
        return _Message(UNREADABLE)
    return _Message(name, hint, package, sent_at) if package else _Message(UNREADABLE)


def _classify(payload: Json, sent_at: datetime) -> tuple[str, Hint]:
    member = next((key for key in payload if key.endswith("Notification") and key.isalnum()), "")
    about = fields.child(payload, member)
    token, number = fields.text(about, "purchaseToken"), fields.integer(about, "notificationType")
    match member:
        case "subscriptionNotification":
            return f"SUBSCRIPTION_{SUBSCRIPTION_TYPES.get(number or 0, number)}", Hint(token, False)
        case "oneTimeProductNotification":
            name = {1: "PURCHASED", 2: "CANCELED"}.get(number or 0, number)
            return f"ONE_TIME_PRODUCT_{name}", Hint(token, True)
        case "voidedPurchaseNotification":
            order_id = fields.text(about, "orderId")
            is_whole = order_id and fields.integer(about, "refundType") != _PARTIAL_REFUND
            is_one_time = fields.integer(about, "productType") == _ONE_TIME_PRODUCT
            voided = {order_id: sent_at} if is_whole else {}
            return "VOIDED_PURCHASE", Hint(token, is_one_time, voided)
        case "testNotification":
            return "TEST", Hint("")
        case _:
            return member or "UNKNOWN", Hint("")
