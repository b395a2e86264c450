"""Reads which app, version and build an .ipa or an .aab is, without unpacking it."""

import plistlib
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from releases.errors import BadInput
from releases.states import Platform
from releases.versions import same_version

MAX_MANIFEST_BYTES = 4 * 1024 * 1024
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# One level only, so that watch apps and extensions are passed over.
_INFO_PLIST = re.compile(r"(?!__MACOSX/)([^/]+/)?Payload/[^/]+\.app/Info\.plist")
_MANIFEST = re.compile(r"base/manifest/AndroidManifest\.xml")
_FIELDS = {
    Platform.IOS: ("CFBundleIdentifier", "CFBundleShortVersionString", "CFBundleVersion"),
    Platform.ANDROID: ("package", "versionName", "versionCode"),
}


@dataclass(frozen=True, slots=True)
class Identity:
    identifier: str
    version: str
    build_number: str


def check(
    path: Path, platform: Platform, *, identifier: str, version: str, build_number: str | None
) -> Identity:
    """The file's identity, if it is the expected one. None accepts any build number."""
    try:
        with path.open("rb") as file:
            found = read(file, platform)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise BadInput(f"{path} is not a usable {platform.suffix} file: {error}.") from None
    id_field, version_field, build_field = _FIELDS[platform]
    if found.identifier != identifier:
        raise BadInput(f"{path}: {id_field} is {found.identifier}, but this app is {identifier}.")
    # Android teams often add a suffix, as in "1.4.0-acme" or "1.4.0 (42)".
    if not same_version(found.version, version) and not (
        platform == Platform.ANDROID and re.match(rf"{re.escape(version)}[ +-]", found.version)
    ):
        raise BadInput(f"{path}: {version_field} is {found.version}, but the release is {version}.")
    if build_number not in (None, found.build_number):
        raise BadInput(
            f"{path}: {build_field} is {found.build_number}, but the release's is {build_number}."
        )
    return found


def read(file: IO[bytes], platform: Platform) -> Identity:
    """Raises ValueError, with the cause, for anything that is not such an artifact."""
    if platform == Platform.IOS:
        values = _parse_plist(_unpack(file, _INFO_PLIST, "Payload/*.app/Info.plist"))
    else:
        values = _parse_manifest(_unpack(file, _MANIFEST, "base/manifest/AndroidManifest.xml"))
    fields = []
    for name in _FIELDS[platform]:
        value = values.get(name)
        if not isinstance(value, str | int) or not re.fullmatch(r"[^\0]{1,255}", str(value)):
            raise ValueError(f"it has no {name}")
        fields.append(str(value))
    return Identity(*fields)


def _unpack(file: IO[bytes], pattern: re.Pattern[str], described: str) -> bytes:
    try:
        with zipfile.ZipFile(file) as archive:
            names = list(filter(pattern.fullmatch, archive.namelist()))
            # zipfile unpacks any other method whole, however little is read.
            is_plain = archive.getinfo(names[0]).compress_type in _METHODS
            with archive.open(names[0]) as member:
                data = member.read(MAX_MANIFEST_BYTES + 1) if is_plain else b""
    except IndexError:
        raise ValueError(f"it holds no {described}") from None
    except Exception:  # zipfile and its decompressors have no common base for damaged input.
        raise ValueError("it is not a zip archive, or it is damaged") from None
    if not is_plain:
        raise ValueError(f"its {described} is packed by a method other than deflate")
    if len(names) > 1:
        raise ValueError(f"it holds more than one {described}")
    if len(data) > MAX_MANIFEST_BYTES:
        raise ValueError(f"its {described} unpacks to over {MAX_MANIFEST_BYTES >> 20} MB")
    return data


def _parse_plist(data: bytes) -> dict[str, object]:
    try:
        return dict(plistlib.loads(data))
    except Exception:  # As with zipfile.
        raise ValueError("its Info.plist is damaged") from None


def _parse_manifest(data: bytes) -> dict[str, object]:
    """The attributes of the root element. A bundle's manifest is aapt2's XmlNode protobuf."""
    # Node: 1 element. Element: 4 attribute. Attribute: 2 name, 3 text, 6 item. Item: 7 primitive.
    values: dict[str, object] = {}
    for number, raw in _fields(dict(_fields(data)).get(1, b"")):
        if number == 4:
            attribute = dict(_fields(raw))
            name, text = attribute.get(2), attribute.get(3)
            if not isinstance(name, bytes):
                continue
            primitive = dict(_fields(dict(_fields(attribute.get(6, b""))).get(7, b"")))
            compiled = primitive.get(6, primitive.get(7))  # A decimal or a hexadecimal integer.
            if name == b"versionCode" and compiled is not None:
                values["versionCode"] = compiled
            elif isinstance(text, bytes):
                values[name.decode(errors="replace")] = text.decode(errors="replace")
    return values


def _fields(message: bytes | int) -> Iterator[tuple[int, bytes | int]]:
    """A protobuf message's field numbers and values. Fixed-width ones are passed over."""
    if isinstance(message, int):
        raise ValueError("its manifest is damaged")
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        match tag & 7:
            case 0:
                value, at = _varint(message, at)
                yield tag >> 3, value
            case 2:
                size, at = _varint(message, at)
                yield tag >> 3, message[at : at + size]
                at += size
            case 1 | 5 as fixed:
                at += 8 if fixed == 1 else 4
            case _:
                raise ValueError("its manifest is damaged")


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, at + index + 1
    raise ValueError("its manifest is damaged")
