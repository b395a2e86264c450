"""Invented brands: throwaway keys, fastlane folders, and their records in the stand-in."""

import functools
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from releases.standin import StandIn

ISSUER_ID = "00000000-0000-4000-8000-000000000000"
ACCOUNT = "releases@stand-in.example"


def add(stand_in: StandIn, folder: Path, slug: str, faults: Collection[str] = ()) -> dict[str, Any]:
    """Make a brand known to both stores, and return the fields of its App.

    Its keys are files in `folder`/keys, and its text is in `folder`/SLUG.
    """
    name, key_id = slug.replace("-", " ").title(), slug.upper()
    identifier = f"example.{slug.replace('-', '')}"
    apple_key = ec.generate_private_key(ec.SECP256R1())
    play_key, service_account = _service_account()
    files = {f"keys/{slug}.p8": _pem(apple_key), "keys/play.json": service_account}
    files |= {f"{slug}/{path}": text for path, text in _text(name).items()}
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        if not (folder / path).exists():  # Workers may be reading the shared key.
            (folder / path).write_text(text, encoding="utf-8")
    with stand_in.lock:
        stand_in.apple.add_key(key_id, ISSUER_ID, apple_key.public_key())
        stand_in.apple.add_app(identifier, name, key_id, faults)
        stand_in.play.add_account(ACCOUNT, play_key.public_key())
        stand_in.play.add_app(identifier, name, ACCOUNT, faults)
    return {
        "slug": slug,
        "name": name,
        "last_build_number": 41,
        "metadata_dir": slug,
        "bundle_id": identifier,
        "asc_issuer_id": ISSUER_ID,
        "asc_key_id": key_id,
        "asc_key": f"{slug}.p8",
        "uses_non_exempt_encryption": False,
        "package_name": identifier,
        "play_credentials": "play.json",
    }


def _text(name: str) -> dict[str, str]:
    notes = "Order again with one tap."
    return {
        "en-US/name.txt": name,
        "en-US/subtitle.txt": "Order ahead, skip the line",
        "en-US/description.txt": f"The {name} app.",
        "en-US/release_notes.txt": notes,
        "en-US/keywords.txt": "food,order",
        "android/en-US/title.txt": name,
        "android/en-US/short_description.txt": "Order ahead, skip the line",
        "android/en-US/changelogs/default.txt": notes,
    }


@functools.cache
def _service_account() -> tuple[rsa.RSAPrivateKey, str]:
    """One for all brands, since making an RSA key takes as long as a whole release."""
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    described = {"type": "service_account", "client_email": ACCOUNT, "private_key": _pem(key)}
    return key, json.dumps(described)


def _pem(key: ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey) -> str:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode()
