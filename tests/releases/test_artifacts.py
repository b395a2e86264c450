import contextlib
import io
import plistlib
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from releases.artifacts import identity, samples
from releases.artifacts.identity import Identity
from releases.artifacts.samples import _field as field
from releases.errors import BadInput
from releases.states import Platform

ACME = Identity("example.acme", "1.4.0", "42")
PLIST, MANIFEST = "Payload/Acme.app/Info.plist", "base/manifest/AndroidManifest.xml"


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file


def plist(identifier):
    numbers = {"CFBundleShortVersionString": "1.4.0", "CFBundleVersion": "42"}
    return plistlib.dumps({"CFBundleIdentifier": identifier, **numbers})


def test_an_ipa_is_known_by_its_main_app():
    file = zipped(
        {
            "__MACOSX/Payload/Acme.app/Info.plist": b"junk",
            "Export/Payload/Acme.app/Watch/Watch.app/Info.plist": plist("example.acme.watch"),
            "Export/Payload/Acme.app/Info.plist": plist("example.acme"),
        }
    )

    assert identity.read(file, Platform.IOS) == ACME


def test_a_version_code_is_taken_from_its_compiled_form():
    compiled = field(6, field(7, bytes([6 << 3, 0xAC, 0x02])))
    resource_id = bytes([5 << 3, 0x9B, 0x84, 0x84, 0x08])
    attributes = [
        field(2, b"versionCode") + resource_id + compiled,
        field(2, b"versionName") + field(3, b"1.4.0"),
        field(2, b"package") + field(3, b"example.acme"),
    ]
    child = field(5, field(1, field(4, field(2, b"package") + field(3, b"example.other"))))
    manifest = field(1, b"".join(field(4, one) for one in attributes) + child)

    found = identity.read(zipped({MANIFEST: manifest}), Platform.ANDROID)

    assert found == Identity("example.acme", "1.4.0", "300")


@pytest.mark.parametrize(
    ("suffix", "made", "said"),
    [
        (".ipa", Identity("example.acme2", "1.4.0", "42"), "CFBundleIdentifier is example.acme2"),
        (".ipa", Identity("example.acme", "1.4.1", "42"), "CFBundleShortVersionString is 1.4.1"),
        (".ipa", Identity("example.acme", "1.4.0", "41"), "CFBundleVersion is 41"),
        (".ipa", Identity("example.acme", "1.4", "42"), None),
        (".aab", Identity("example.acme", "1.4.0-acme", "42"), None),
        (".aab", Identity("example.acme", "1.4.0.1", "42"), "versionName is 1.4.0.1"),
    ],
)
def test_a_mismatch_names_the_file_and_the_field(tmp_path, suffix, made, said):
    path = samples.write(tmp_path / f"acme{suffix}", made)
    platform = Platform.IOS if suffix == ".ipa" else Platform.ANDROID
    expected = {"identifier": "example.acme", "version": "1.4.0", "build_number": "42"}

    if said is None:
        assert identity.check(path, platform, **expected) == made
    else:
        with pytest.raises(BadInput, match=f"acme{suffix}: {said}"):
            identity.check(path, platform, **expected)


@pytest.mark.parametrize(
    ("members", "said"),
    [
        ({MANIFEST: b""}, "holds no Payload"),
        ({PLIST: bytes(50_000_000)}, "unpacks to over 4 MB"),
        ({PLIST: plist("a"), "Payload/B.app/Info.plist": plist("b")}, "more than one"),
        ({PLIST: plistlib.dumps({})}, "no CFBundleIdentifier"),
    ],
)
def test_an_unusable_archive_is_refused_with_the_cause(members, said):
    with pytest.raises(ValueError, match=said):
        identity.read(zipped(members), Platform.IOS)


@given(st.sampled_from(Platform), st.booleans(), st.data())
def test_damage_is_refused_or_harmless(platform, is_inside, data):
    name, content = (PLIST, samples._plist) if platform == "ios" else (MANIFEST, samples._manifest)
    damaged = bytearray(content(ACME) if is_inside else zipped({name: content(ACME)}).getvalue())
    places = st.integers(0, len(damaged) - 1)
    for at, byte in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=8)):
        damaged[at] = byte
    file = zipped({name: bytes(damaged)}) if is_inside else io.BytesIO(damaged)

    with contextlib.suppress(ValueError):
        assert identity.read(file, platform).identifier
