"""Which of the optional apps have their extra installed."""

import functools
import re
from importlib import metadata

APPS = ("webhooks", "releases", "tournaments")

REQUIREMENT = re.compile(r"""(?P<name>[\w.-]+).*\bextra == ['"](?P<extra>[\w-]+)['"]""")


def available_apps() -> list[str]:
    return [app for app in APPS if not missing(app)]


def missing(extra: str) -> list[str]:
    """The packages of an extra that are not installed."""
    wanted = filter(None, map(REQUIREMENT.match, _requirements()))
    names = [match["name"] for match in wanted if match["extra"] == extra]
    return [name for name in names if not any(metadata.distributions(name=name))]


@functools.cache
def _requirements() -> list[str]:
    if __package__ == "config":
        return []  # A checkout installs every extra, from requirements.txt.
    return metadata.requires("django-waybill") or []
