"""Checks everything about a release that can be checked before anything is built or sent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from releases import metadata, versions
from releases.artifacts import identity
from releases.errors import BadInput
from releases.handlers.building import command_of
from releases.models import App
from releases.states import Platform
from releases.stores import connect


@dataclass(frozen=True, slots=True)
class Source:
    """Where builds come from. By default each is made, with the app's next build number."""

    build_number: str | None = None
    files: Mapping[Platform, str] = field(default_factory=dict)  # {app} stands for the slug.


@dataclass(frozen=True, slots=True)
class Part:
    """What one store will be sent."""

    platform: Platform
    build_number: str
    file: Path | None
    text: dict[str, Any]
    warnings: list[str]


def plan(app: App, version: str, platforms: Sequence[Platform], source: Source) -> list[Part]:
    """Raises BadInput with the faults of both platforms. It writes nothing and calls no store."""
    parts, faults = [], []
    for platform in platforms:
        try:
            parts.append(_plan_part(app, version, platform, source))
        except BadInput as fault:
            faults.append(str(fault))
    if faults:
        raise BadInput("\n".join(dict.fromkeys(faults)))
    return parts


def plan_text(app: App, platform: Platform, build_number: str, file: Path | None = None) -> Part:
    """For a build that needs no more checking."""
    connect.check_key(app, platform)
    return Part(platform, build_number, file, *metadata.read(app, platform, build_number))


def _plan_part(app: App, version: str, platform: Platform, source: Source) -> Part:
    versions.check_version(version, platform)
    file, number = None, source.build_number or str(app.last_build_number + 1)
    if pattern := source.files.get(platform):
        file = Path(pattern.replace("{app}", app.slug)).expanduser()
        number = identity.check(
            file,
            platform,
            identifier=app.identifier(platform),
            version=version,
            build_number=source.build_number,
        ).build_number
    elif not app.rehearsal_id:
        command_of(app, platform)
    versions.check_build_number(number, platform)
    return plan_text(app, platform, number, file)
