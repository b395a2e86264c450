"""Checks that a signed payload, and each one inside it, is for this app."""

import hashlib
from dataclasses import dataclass, field
from uuid import UUID

from webhooks import fields
from webhooks.apple import jws
from webhooks.apple.snapshots import AppleSnapshot, snapshot_of
from webhooks.errors import Reason, Rejected
from webhooks.fields import Json
from webhooks.models import Environment, Source
from webhooks.receiving.delivery import Delivery

_CONTAINERS = ("data", "summary", "externalPurchaseToken", "appData")
_NESTED = ("signedTransactionInfo", "signedRenewalInfo", "signedAppTransactionInfo")
_ENVIRONMENTS = tuple(Environment.values)


@dataclass(frozen=True, slots=True)
class Verified:
    """`chains` signed it, and are yet to be checked for revocation."""

    delivery: Delivery
    snapshot: AppleSnapshot | None
    chains: set[jws.Chain]


@dataclass(slots=True)
class Reader:
    """Verifies payloads of one app and environment, and notes the chains that signed them."""

    source: Source
    environment: str
    chains: set[jws.Chain] = field(default_factory=set)

    def snapshot(self, container: Json, signed_date: int | None = None) -> AppleSnapshot | None:
        """From a notification's data, or an API answer of the same shape."""
        transaction = self._open(container, "signedTransactionInfo")
        renewal = self._open(container, "signedRenewalInfo")
        self._open(container, "signedAppTransactionInfo")
        status = fields.integer(container, "status")
        return snapshot_of(self.environment, transaction, renewal, status, signed_date)

    def _open(self, container: Json, key: str) -> Json:
        if container.get(key) is None:
            return {}
        payload, chain = jws.verify(self.source, _token(container, key))
        self.chains.add(chain)
        if key != "signedRenewalInfo":  # Which names no app.
            _check_bundle(self.source, payload)
        if payload.get("environment", payload.get("receiptType")) != self.environment:
            raise Rejected(Reason.WRONG_ENVIRONMENT, f"{key} is from another environment.")
        return payload


def verify(source: Source, body: bytes) -> Verified:
    """A notification that Apple signed for this app, or `Rejected`. Calls nobody."""
    token = _token(fields.parse(body), "signedPayload")
    payload, chain = jws.verify(source, token)
    container = _container_in(payload)
    _check_bundle(source, container)
    environment = _environment_of(container)
    app_id = fields.integer(container, "appAppleId")
    if environment == Environment.PRODUCTION and source.app_id not in (None, app_id):
        raise Rejected(Reason.WRONG_APP, "The payload has another app's Apple ID.")
    reader = Reader(source, environment, {chain})
    snapshot = reader.snapshot(container, fields.integer(payload, "signedDate"))
    event_id = fields.text(payload, "notificationUUID") or _digest(token)
    delivery = Delivery(
        source,
        body,
        event_id,
        type=fields.text(payload, "notificationType"),
        subtype=fields.text(payload, "subtype"),
        original_transaction_id=(
            snapshot.original_transaction_id
            if snapshot
            else fields.text(container, "originalTransactionId")
        ),
        environment=environment,
        sent_at=fields.moment(payload, "signedDate"),
        uuid=_as_uuid(event_id),
    )
    return Verified(delivery, snapshot, reader.chains)


def verify_transaction(source: Source, token: str) -> tuple[AppleSnapshot, jws.Chain]:
    """A signed transaction on its own, as an app sends it."""
    reader = Reader(source, _environment_of(jws.decode(token)))
    snapshot = reader.snapshot({"signedTransactionInfo": token})
    if snapshot is None or snapshot.transaction is None:
        raise Rejected(Reason.MALFORMED, "The signed payload is not a transaction.")
    return snapshot, reader.chains.pop()


def decode(body: bytes) -> Json:
    """A stored notification's payload, with each nested JWS replaced by its own payload."""
    payload = jws.decode(_token(fields.parse(body), "signedPayload"))
    container = _container_in(payload)
    container.update({key: jws.decode(container[key]) for key in _NESTED if container.get(key)})
    return payload


def _token(parent: Json, key: str) -> str:
    if not isinstance(token := parent.get(key), str):
        raise Rejected(Reason.MALFORMED, f"There is no {key}. Is the app set to version 2?")
    return token


def _container_in(payload: Json) -> Json:
    for key in _CONTAINERS:
        if payload.get(key) is not None:
            return fields.child(payload, key)
    # Apple adds containers, such as unclaimInfo. Each names the app in the same way.
    others = (each for each in payload.values() if isinstance(each, dict) and "bundleId" in each)
    return next(others, {})


def _check_bundle(source: Source, payload: Json) -> None:
    if payload.get("bundleId") != source.bundle_id:
        raise Rejected(Reason.WRONG_APP, "The payload has another app's bundle id.")


def _environment_of(container: Json) -> str:
    if "externalPurchaseId" in container:
        is_sandbox = fields.text(container, "externalPurchaseId").startswith("SANDBOX")
        return Environment.SANDBOX.value if is_sandbox else Environment.PRODUCTION.value
    if (environment := fields.text(container, "environment")) not in _ENVIRONMENTS:
        raise Rejected(Reason.WRONG_ENVIRONMENT, "Only Production and Sandbox are accepted.")
    return environment


def _as_uuid(event_id: str) -> UUID | None:
    try:
        return UUID(event_id)
    except ValueError:
        return None


def _digest(token: str) -> str:
    """An id for a payload without one. The signature is left out, as each signing differs."""
    return hashlib.sha256(token.split(".")[1].encode()).hexdigest()
