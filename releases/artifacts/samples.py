"""Small files with the identity of a real .ipa or .aab, for rehearsals and tests."""

import plistlib
import zipfile
from pathlib import Path

from releases.artifacts.identity import Identity

PIECE = bytes(range(256)) * 4096


def write(path: Path, identity: Identity, *, padding: int = 0) -> Path:
    """The path's suffix decides which kind. Equal arguments give equal bytes."""
    with zipfile.ZipFile(path, "w") as archive:
        if path.suffix == ".ipa":
            archive.writestr(zipfile.ZipInfo("Payload/App.app/Info.plist"), _plist(identity))
        else:
            name = "base/manifest/AndroidManifest.xml"
            archive.writestr(zipfile.ZipInfo(name), _manifest(identity))
        with archive.open(zipfile.ZipInfo("padding"), "w", force_zip64=True) as member:
            for written in range(0, padding, len(PIECE)):
                member.write(PIECE[: padding - written])
    return path


def _plist(identity: Identity) -> bytes:
    info = {
        "CFBundleIdentifier": identity.identifier,
        "CFBundleShortVersionString": identity.version,
        "CFBundleVersion": identity.build_number,
    }
    return plistlib.dumps(info, fmt=plistlib.FMT_BINARY)


def _manifest(identity: Identity) -> bytes:
    attributes = {
        "package": identity.identifier,
        "versionName": identity.version,
        "versionCode": identity.build_number,
    }
    element = _field(3, b"manifest") + b"".join(
        _field(4, _field(2, name.encode()) + _field(3, value.encode()))
        for name, value in attributes.items()
    )
    return _field(1, element)


def _field(number: int, content: bytes) -> bytes:
    head, size = [number << 3 | 2], len(content)
    while size >= 0x80:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*head, size]) + content
