"""Adds and updates sources, one at a time or from the fleet file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import transaction

from jobs import manifest
from webhooks.models import Kind, Source

Result = Literal["added", "updated", "unchanged"]

# Field by column. Columns that other apps read from the same file are ignored.
_APPLE_COLUMNS = {
    "bundle_id": "bundle_id",
    "iap_issuer_id": "issuer_id",
    "iap_key_id": "key_id",
    "iap_key": "credentials",
    "forward_to": "forward_to",
}
_GOOGLE_COLUMNS = {
    "package_name": "bundle_id",
    "play_credentials": "credentials",
    "push_account": "push_account",
    "push_audience": "push_audience",
}
_COLUMNS = (
    *manifest.SHARED_COLUMNS,
    *_APPLE_COLUMNS,
    *_GOOGLE_COLUMNS,
    "apple_slug",
    "google_slug",
    "sandbox_grants_access",
)


class InvalidSource(ValueError):
    """The message names each field at fault."""


def save_source(
    kind: str, slug: str, *, update: bool = True, **values: Any
) -> tuple[Source, Result]:
    """Fields that are not given keep their values."""
    source = Source.objects.filter(slug=slug).first() or Source(slug=slug, kind=kind)
    changed = [name for name, value in values.items() if getattr(source, name) != value]
    if source.kind != kind:
        raise InvalidSource(f"The slug {slug} is taken by a {source.get_kind_display()} source.")
    if source.pk and not changed:
        return source, "unchanged"
    if source.pk and not update:
        raise InvalidSource(f"{slug} exists with another {changed[0]}. Pass --update to change it.")
    if source.pk and "bundle_id" in changed and source.subscriptions.exists():
        raise InvalidSource(f"{slug} has subscriptions of {source.bundle_id}. Use a new slug.")
    result: Result = "updated" if source.pk else "added"
    for name in changed:
        setattr(source, name, values[name])
    try:
        source.full_clean()
    except ValidationError as error:
        raise InvalidSource(_explain(error)) from None
    source.save()
    return source, result


@transaction.atomic
def import_sources(path: Path, *, dry_run: bool = False) -> dict[str, Result]:
    """All of the file or none of it. Sources that it does not list are left alone."""
    results: dict[str, Result] = {}
    for row in manifest.read(path, columns=_COLUMNS):
        for kind, slug, values in _sources_in(row):
            if slug in results:
                raise row.error(f"the source {slug} appears twice.")
            try:
                results[slug] = save_source(kind, slug, **values)[1]
            except InvalidSource as error:
                raise row.error(str(error)) from None
    if not results:
        raise manifest.ManifestError(f"{path.name} has no bundle_id or push_account in any row.")
    transaction.set_rollback(dry_run)
    return results


def _sources_in(row: manifest.Row) -> Iterator[tuple[Kind, str, dict[str, Any]]]:
    """An empty cell leaves its field as it is."""
    slug = row.require("slug").lower()
    shared = _values(row, {"name": "name"})
    if row.get("sandbox_grants_access"):
        shared["sandbox_grants_access"] = row.boolean("sandbox_grants_access")
    if row.get("bundle_id"):
        apple = shared | _values(row, _APPLE_COLUMNS)
        if row.get("apple_app_id"):
            apple["app_id"] = row.integer("apple_app_id")
        yield Kind.APPLE, row.get("apple_slug", slug), apple
    if row.get("push_account") or row.get("push_audience"):
        google = shared | _values(row, _GOOGLE_COLUMNS)
        yield Kind.GOOGLE, row.get("google_slug", f"{slug}-play"), google


def _values(row: manifest.Row, columns: dict[str, str]) -> dict[str, Any]:
    return {field: row.get(column) for column, field in columns.items() if row.get(column)}


def _explain(error: ValidationError) -> str:
    return " ".join(
        message if name == NON_FIELD_ERRORS else f"{name}: {message}"
        for name, messages in error.message_dict.items()
        for message in messages
    )
