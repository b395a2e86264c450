"""What counts as a version and a build number, and when two spellings are one."""

import re

from releases.errors import BadInput
from releases.states import Platform

HIGHEST_VERSION_CODE = 2_100_000_000
_APPLE_NUMBER = re.compile(r"[0-9]{1,18}(\.[0-9]{1,9}){0,2}")
_VERSION_NAME = re.compile(r"[0-9A-Za-z][0-9A-Za-z.+_-]{0,49}")


def same_version(one: str, other: str) -> bool:
    """Apple takes 1.4, 1.04 and 1.4.0 for one version."""
    return _canonical(one) == _canonical(other)


def check_version(version: str, platform: Platform) -> None:
    if platform == Platform.IOS and not _APPLE_NUMBER.fullmatch(version):
        raise BadInput(f"{version[:60]!r} is not an App Store version. Write one like 1.4.0.")
    if not _VERSION_NAME.fullmatch(version):
        raise BadInput(
            f"{version[:60]!r} is not a version. Use up to 50 letters, digits, dots and dashes."
        )


def check_build_number(number: str, platform: Platform) -> None:
    if platform == Platform.IOS:
        if not _APPLE_NUMBER.fullmatch(number):
            raise BadInput(f"{number[:60]!r} is not an iOS build number, such as 42 or 1.4.42.")
    elif not re.fullmatch(r"[1-9][0-9]{0,9}", number) or int(number) > HIGHEST_VERSION_CODE:
        raise BadInput(
            f"{number[:60]!r} is not an Android version code, from 1 to {HIGHEST_VERSION_CODE:,}."
        )


def _canonical(version: str) -> str:
    if not _APPLE_NUMBER.fullmatch(version):
        return version
    return re.sub(r"(\.0)+$", "", ".".join(str(int(part)) for part in version.split(".")))
