"""A certificate chain shaped like Apple's, and its revocation responder."""

import base64
import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

import jwt
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509 import ocsp

from jobs.testing.server import HangUp
from webhooks.fields import Json

LEAF_MARKER = "1.2.840.113635.100.6.11.1"
INTERMEDIATE_MARKER = "1.2.840.113635.100.6.2.1"
VALID_FROM, VALID_UNTIL = datetime(2020, 1, 1, tzinfo=UTC), datetime(2049, 1, 1, tzinfo=UTC)
# Brings a notification to about the 19 kB of a real one.
_NOTICE = "Made by a stand-in for the App Store. Trust it in tests and nowhere else. " * 5


@dataclass(frozen=True, slots=True)
class Issued:
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @property
    def der(self) -> bytes:
        return self.certificate.public_bytes(Encoding.DER)


class Authority:
    """The same `seed` gives the same keys, so an earlier run's root still fits."""

    def __init__(self, seed: int | None = None, responder_url: str = "http://127.0.0.1:9") -> None:
        self.responder: Literal["good", "revoked", "down", "garbled"] = "good"
        self.responder_calls = 0
        self._random, self._responder_url = random.Random(seed), responder_url
        self.root = self.issue("Root", None, is_ca=True)
        self.intermediate = self.issue("Intermediate", self.root, INTERMEDIATE_MARKER, is_ca=True)
        self.leaf = self.issue("Leaf", self.intermediate, LEAF_MARKER)

    @property
    def root_pem(self) -> str:
        return self.root.certificate.public_bytes(Encoding.PEM).decode()

    @property
    def fingerprint(self) -> str:
        return self.root.certificate.fingerprint(hashes.SHA256()).hex()

    def sign(self, payload: Json, chain: Sequence[Issued] = ()) -> str:
        chain = chain or (self.leaf, self.intermediate, self.root)
        x5c = [base64.b64encode(each.der).decode() for each in chain]
        return jwt.encode(payload, chain[0].key, "ES256", {"x5c": x5c, "typ": None})

    def issue(
        self,
        name: str,
        issuer: Issued | None,
        marker: str = "",
        *,
        is_ca: bool = False,
        valid: tuple[datetime, datetime] = (VALID_FROM, VALID_UNTIL),
    ) -> Issued:
        curve = ec.SECP384R1() if is_ca else ec.SECP256R1()
        key = ec.derive_private_key(self._random.getrandbits(250) + 1, curve)
        signer = issuer.key if issuer else key
        subject = x509.Name.from_rfc4514_string(f"CN=App Store stand-in {name},O=Waybill")
        builder = x509.CertificateBuilder(
            issuer.certificate.subject if issuer else subject,
            subject,
            key.public_key(),
            self._random.getrandbits(120) + 1,
            *valid,
        )
        usage = x509.KeyUsage(not is_ca, False, False, False, False, is_ca, is_ca, False, False)
        for critical in (x509.BasicConstraints(is_ca, None), usage):
            builder = builder.add_extension(critical, critical=True)
        extensions: list[x509.ExtensionType] = [
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
        ]
        if issuer:
            location = x509.UniformResourceIdentifier(self._responder_url)
            responder = x509.AccessDescription(x509.OID_OCSP, location)
            policy = x509.PolicyInformation(x509.ObjectIdentifier("2.999"), [_NOTICE])
            extensions += [
                x509.AuthorityInformationAccess([responder]),
                x509.CertificatePolicies([policy]),
            ]
        if marker:
            extensions.append(
                x509.UnrecognizedExtension(x509.ObjectIdentifier(marker), b"\x05\x00")
            )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=False)
        return Issued(builder.sign(signer, hashes.SHA384()), key)

    def answer_ocsp(self, request: bytes) -> bytes:
        self.responder_calls += 1
        if self.responder == "down":
            raise HangUp
        if self.responder == "garbled":
            return b"<html>Try again later</html>"
        is_leaf = (
            ocsp.load_der_ocsp_request(request).serial_number == self.leaf.certificate.serial_number
        )
        subject, issuer = (
            (self.leaf, self.intermediate) if is_leaf else (self.intermediate, self.root)
        )
        now, is_revoked = datetime.now(UTC), is_leaf and self.responder == "revoked"
        builder = ocsp.OCSPResponseBuilder().add_response(
            cert=subject.certificate,
            issuer=issuer.certificate,
            algorithm=hashes.SHA256(),
            cert_status=ocsp.OCSPCertStatus.REVOKED if is_revoked else ocsp.OCSPCertStatus.GOOD,
            this_update=now,
            next_update=now + timedelta(hours=12),
            revocation_time=now if is_revoked else None,
            revocation_reason=None,
        )
        builder = builder.responder_id(ocsp.OCSPResponderEncoding.HASH, issuer.certificate)
        return builder.sign(issuer.key, hashes.SHA256()).public_bytes(Encoding.DER)
