"""Releases as tables and as JSON."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django.utils import timezone

from jobs.cli import printable, table
from releases.models import App, Release, Submission
from releases.planning import Part
from releases.states import State


def document(release: Release) -> dict[str, Any]:
    return {
        "app": release.app.slug,
        "version": release.version,
        "release_id": release.pk,
        "state": release.state,
        "is_rehearsal": release.app.rehearsal_id is not None,
        "platforms": {
            one.platform: {
                "state": one.state,
                "build_number": one.build_number,
                "store_state": one.store_state,
                "percent": one.percent,
                "confirmed_at": one.confirmed_at,
                "attention": one.needs,
                "note": one.note,
            }
            for one in release.submissions.all()
        },
    }


def status(releases: Sequence[Release]) -> str:
    submissions = [one for release in releases for one in release.submissions.all()]
    headers = ["App", "Version", "Platform", "Build", "State", "Store says", "Confirmed"]
    remarks = [printable(f"{one}: {one.remark}") for one in submissions if one.remark]
    paragraphs = [table(headers, map(_row, submissions)), "\n".join(remarks)]
    summary = tally(release.state for release in releases) if len(releases) > 1 else ""
    return "\n\n".join(filter(None, [*paragraphs, summary]))


def tally(states: Iterable[str]) -> str:
    counts = Counter(states)
    return ", ".join(f"{counts[one]} {one.label.lower()}" for one in State if counts[one])


def plan_document(app: App, parts: Sequence[Part]) -> dict[str, Any]:
    platforms = {
        part.platform: {
            "build_number": part.build_number,
            "file": part.file and str(part.file),
            "locales": _locales(part),
            "warnings": part.warnings,
        }
        for part in parts
    }
    return {"app": app.slug, "already_started": not parts, "platforms": platforms}


def plan(plans: Sequence[tuple[App, Sequence[Part]]]) -> str:
    rows = [
        [
            *(app.slug, part.platform.label, app.identifier(part.platform), part.build_number),
            *(part.file or "to be built", " ".join(_locales(part)) or "left as it is"),
        ]
        for app, parts in plans
        for part in parts
    ]
    return table(["App", "Platform", "Identifier", "Build", "File", "Text"], rows) if rows else ""


def _locales(part: Part) -> list[str]:
    kinds = ("version_text", "listings", "notes")
    return sorted({locale for kind in kinds for locale in part.text.get(kind, {})})


def _row(one: Submission) -> list[object]:
    state = f"{one.state} {one.percent:g}%" if one.percent else one.state
    ours = [one.app, one.release.version, one.get_platform_display(), one.build_number, state]
    return [*ours, one.store_state or None, _ago(one.confirmed_at)]


def _ago(moment: datetime | None) -> str:
    if moment is None:
        return "not yet"
    seconds = max((timezone.now() - moment).total_seconds(), 0)
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit} ago"
    return f"{seconds:.0f} s ago"
