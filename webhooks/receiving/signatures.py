"""The four senders that sign with a shared secret and HMAC-SHA256."""

import base64
import contextlib
import hmac
import re
import time
from collections.abc import Callable, Iterable
from urllib.parse import unquote_to_bytes

from jobs.secrets import MissingSecret, secret
from webhooks import fields
from webhooks.errors import Reason, Rejected
from webhooks.models import Kind, Source
from webhooks.receiving.delivery import Delivery, Headers

TOLERANCE_SECONDS = 300


def verify_standard(source: Source, body: bytes, headers: Headers) -> Delivery:
    # Svix, where the scheme began, still sends its own header names.
    event_id, timestamp, signatures = (
        headers.get(f"webhook-{name}") or headers.get(f"svix-{name}", "")
        for name in ("id", "timestamp", "signature")
    )
    offered = _values(signatures.split(), "v1,")
    signed = f"{event_id}.{timestamp}.".encode() + body
    _check_signature(source, signed, offered, lambda digest: base64.b64encode(digest).decode())
    _check_age(timestamp)
    return _delivery(source, body, {"id": event_id, "type": fields.parse(body).get("type")})


def verify_stripe(source: Source, body: bytes, headers: Headers) -> Delivery:
    parts = headers.get("Stripe-Signature", "").split(",")
    timestamp = "".join(_values(parts, "t=")[:1])
    _check_signature(source, f"{timestamp}.".encode() + body, _values(parts, "v1="))
    _check_age(timestamp)
    return _delivery(source, body, fields.parse(body))


def verify_github(source: Source, body: bytes, headers: Headers) -> Delivery:
    _check_signature(source, body, _values([headers.get("X-Hub-Signature-256", "")], "sha256="))
    about = {"id": headers.get("X-GitHub-Delivery"), "type": headers.get("X-GitHub-Event")}
    return _delivery(source, body, about, subtype=fields.text(decode_github(body), "action"))


def verify_app_store_connect(source: Source, body: bytes, headers: Headers) -> Delivery:
    _check_signature(source, body, _values([headers.get("X-Apple-Signature", "")], "hmacsha256="))
    return _delivery(source, body, fields.child(fields.parse(body), "data"))


def decode_github(body: bytes) -> fields.Json:
    """GitHub's default content type is a form with one field."""
    if body.startswith(b"payload="):
        body = unquote_to_bytes(body.removeprefix(b"payload=").replace(b"+", b" "))
    return fields.parse(body)


def signing_key(source: Source, name: str) -> bytes:
    value = secret(name)
    if source.kind != Kind.STANDARD:
        return value.encode()
    with contextlib.suppress(ValueError):
        encoded = value.removeprefix("whsec_")
        if key := base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True):
            return key
    raise MissingSecret(f"The secret {name!r} must be whsec_ followed by base64.")


def _check_signature(
    source: Source, signed: bytes, offered: list[str], spell: Callable[[bytes], str] = bytes.hex
) -> None:
    keys = []
    for name in source.signing_secrets.split():
        with contextlib.suppress(MissingSecret):  # A rotation may have removed the old one.
            keys.append(signing_key(source, name))
    if not keys:
        raise Rejected(Reason.CANNOT_VERIFY, "The source has no usable secret: run webhooks check.")
    for key in keys:
        expected = spell(hmac.digest(key, signed, "sha256")).encode()
        if any(hmac.compare_digest(expected, signature.encode()) for signature in offered):
            return
    raise Rejected(Reason.BAD_SIGNATURE, "The signature is missing or matches no secret.")


def _check_age(timestamp: str) -> None:
    is_number = re.fullmatch(r"[0-9]{1,12}", timestamp)
    if not is_number or abs(time.time() - int(timestamp)) > TOLERANCE_SECONDS:
        raise Rejected(Reason.STALE, f"The timestamp is over {TOLERANCE_SECONDS} seconds off.")


def _values(parts: Iterable[str], prefix: str) -> list[str]:
    return [part.removeprefix(prefix) for part in map(str.strip, parts) if part.startswith(prefix)]


def _delivery(source: Source, body: bytes, about: fields.Json, subtype: str = "") -> Delivery:
    if not (event_id := fields.text(about, "id")):
        raise Rejected(Reason.MALFORMED, "The event has no id.")
    return Delivery(source, body, event_id, fields.text(about, "type"), subtype)
