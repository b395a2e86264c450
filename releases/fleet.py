"""Adds and updates apps from a file, which may also hold other apps' columns."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from django.core.exceptions import ValidationError
from django.db import transaction

from jobs import manifest
from releases.models import App

TEXT = (
    *("name", "bundle_id", "package_name", "metadata_dir", "android_metadata_dir", "track"),
    *("asc_issuer_id", "asc_key_id", "asc_key", "play_credentials", "ios_build", "android_build"),
)
YES_OR_NO = ("uses_non_exempt_encryption", "manual_release", "phased_release", "is_active")
COLUMNS = ("slug", *TEXT, *YES_OR_NO, "rollout_percent", "last_build_number")
ALIASES = {"active": "is_active", "metadata": "metadata_dir", "rollout": "rollout_percent"}
MAX_FAULTS_SHOWN = 20


@dataclass
class Imported:
    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)


@transaction.atomic
def import_apps(path: Path, *, dry_run: bool = False) -> Imported:
    """All of the file or none of it. An empty cell leaves that setting as it is."""
    imported, faults = Imported(), []
    places: dict[str, str] = {}
    for row in manifest.read(path, columns=COLUMNS, aliases=ALIASES):
        try:
            slug = row.require("slug")
            if (first := places.setdefault(slug, row.place)) != row.place:
                raise row.error(f"{slug} is also at {first}.")
            _import_row(row, imported)
        except manifest.ManifestError as fault:
            faults.append(str(fault))
    if faults:
        shown = [*faults[:MAX_FAULTS_SHOWN], f"Nothing was imported. Rows at fault: {len(faults)}."]
        raise manifest.ManifestError("\n".join(shown))
    if not places:
        raise manifest.ManifestError(f"{path.name} lists no apps.")
    transaction.set_rollback(dry_run)
    return imported


def parse_percent(text: str) -> float:
    """Raises ValueError, also for "0.1", which could be a tenth of users or of one percent."""
    match = re.fullmatch(r"([0-9]{1,3}(?:[.,][0-9]{1,6})?)\s*(%?)", text.strip())
    value = float(match[1].replace(",", ".")) if match else 0
    if not match or not 0.01 <= value <= 100:
        raise ValueError(f"{text[:40]!r} is not a percentage from 0.01% to 100%.")
    if value < 1 and not match[2]:
        raise ValueError(f"{text!r} is ambiguous. Write {value * 100:g}% or {value:g}%.")
    return value


def _import_row(row: manifest.Row, imported: Imported) -> None:
    slug = row.get("slug")
    app = App.objects.real().select_for_update().filter(slug=slug).first() or App(slug=slug)
    values: dict[str, object] = {name: row.get(name) or None for name in TEXT}
    values |= {name: row.boolean(name) for name in YES_OR_NO}
    # Never downwards: the file is older than the releases made since.
    values["last_build_number"] = max(row.integer("last_build_number") or 0, app.last_build_number)
    if percent := row.get("rollout_percent"):
        try:
            values["rollout_percent"] = parse_percent(percent)
        except ValueError as error:
            raise row.error(f"rollout_percent: {error}") from None
    changes = {key: new for key, new in values.items() if new not in (None, getattr(app, key))}
    if app.pk and not changes:
        imported.unchanged.append(slug)
        return
    vars(app).update(changes)
    try:
        app.full_clean(validate_constraints=False)  # App.clean says the same more plainly.
    except ValidationError as error:
        said = [f"{key}: {' '.join(why)}" for key, why in error.message_dict.items()]
        raise row.error(" ".join(said).replace("__all__: ", "")) from None
    (imported.changed if app.pk else imported.added).append(slug)
    app.save()
