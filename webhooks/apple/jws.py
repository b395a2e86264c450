"""Apple's signed payloads. A chain is verified once; its dates and the signature, every time."""

import base64
import functools
import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import jwt
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from jwt.utils import base64url_decode, base64url_encode

from webhooks import fields
from webhooks.conf import conf
from webhooks.errors import Reason, Rejected
from webhooks.models import Source

_ES256 = jwt.get_algorithm_by_name("ES256")


@dataclass(frozen=True, slots=True, eq=False)
class Chain:
    """A verified chain. `key` is the leaf's, and the dates are those that all three cover."""

    certificates: tuple[str, ...]  # As in the x5c header.
    root: bytes
    is_apples: bool
    key: Any
    valid_from: datetime
    valid_until: datetime


def verify(source: Source, token: str) -> tuple[fields.Json, Chain]:
    """The payload of a JWS that a chain to the source's root signed."""
    if not token.isascii() or token.count(".") != 2:
        raise Rejected(Reason.MALFORMED, "The payload is not a compact JWS.")
    signed, _, signature = token.rpartition(".")
    header = signed.partition(".")[0]
    chain = _chain(header, source.root_certificate, tuple(conf().APPLE_ROOT_FINGERPRINTS))
    if not _ES256.verify(signed.encode(), chain.key, _signature(signature)):
        raise Rejected(Reason.BAD_SIGNATURE, "The signature does not match the payload.")
    payload = decode(token)
    # Retries and history outlive a leaf certificate, so it is judged at the time of signing.
    signed_at = fields.moment(payload, "signedDate") or fields.moment(
        payload, "receiptCreationDate"
    )
    if not chain.valid_from <= (signed_at or datetime.now(UTC)) < chain.valid_until:
        raise Rejected(Reason.UNTRUSTED_CHAIN, "A certificate was not valid at the signing date.")
    return payload, chain


def decode(token: str) -> fields.Json:
    """The payload of a JWS that was verified before."""
    try:
        return fields.parse(base64url_decode(token.split(".")[1]), "The signed payload")
    except (ValueError, IndexError):
        raise Rejected(Reason.MALFORMED, "The signed payload is not base64.") from None


def own_root(data: bytes) -> str:
    """A DER or PEM certificate as PEM, or "" for Apple's root, which needs no exceptions made."""
    is_pem = b"-----BEGIN" in data
    root = (x509.load_pem_x509_certificate if is_pem else x509.load_der_x509_certificate)(data)
    if _fingerprint(root.public_bytes(Encoding.DER)) in conf().APPLE_ROOT_FINGERPRINTS:
        return ""
    return root.public_bytes(Encoding.PEM).decode()


def _signature(segment: str) -> bytes:
    """Only the canonical spelling, with or without padding: base64 decoders skip other marks."""
    try:
        signature = base64url_decode(segment)
    except ValueError:
        return b""
    spellings = base64url_encode(signature), base64.urlsafe_b64encode(signature)
    return signature if segment.encode() in spellings else b""


@functools.lru_cache(maxsize=128)
def _chain(header: str, root_pem: str, fingerprints: tuple[str, ...]) -> Chain:
    """The chain in a JWS header, if it leads to `root_pem`, or else to a pinned root."""
    # Late, because it would add a tenth of a second to the start of every command.
    from appstoreserverlibrary.signed_data_verifier import VerificationException, _ChainVerifier

    certificates = _certificates_in(header)
    try:
        if root_pem:
            root = x509.load_pem_x509_certificate(root_pem.encode()).public_bytes(Encoding.DER)
        elif _fingerprint(root := base64.b64decode(certificates[2])) not in fingerprints:
            raise Rejected(Reason.UNTRUSTED_CHAIN, "The chain does not end in Apple's root.")
        path = [
            x509.load_der_x509_certificate(each)
            for each in (*map(base64.b64decode, certificates[:2]), root)
        ]
        valid_from = max(each.not_valid_before_utc for each in path)
        valid_until = min(each.not_valid_after_utc for each in path)
        # The library's public verifier repeats this work for each payload, and is always strict.
        verifier = _ChainVerifier([root], enable_strict_checks=not root_pem)
        pem = verifier.verify_chain(list(certificates), False, int(valid_from.timestamp()))
        key = _ES256.prepare_key(pem)
    except (VerificationException, ValueError, x509.InvalidVersion, jwt.PyJWTError):
        raise Rejected(
            Reason.UNTRUSTED_CHAIN, "The certificates are no App Store chain to the trusted root."
        ) from None
    return Chain(certificates, root, not root_pem, key, valid_from, valid_until)


def _certificates_in(header: str) -> tuple[str, ...]:
    try:
        parsed = jwt.get_unverified_header(f"{header}..")
    except jwt.PyJWTError:
        raise Rejected(Reason.MALFORMED, "The JWS header cannot be read.") from None
    if parsed.get("alg") != "ES256":
        raise Rejected(Reason.BAD_SIGNATURE, "The algorithm is not ES256.")
    match parsed.get("x5c"):
        case [str(leaf), str(intermediate), str(root)]:
            return leaf, intermediate, root
    raise Rejected(Reason.UNTRUSTED_CHAIN, "The x5c header does not hold three certificates.")


def _fingerprint(der: bytes) -> str:
    return hashlib.sha256(der).hexdigest()
