"""Google Play text, in the layout of fastlane's `supply`."""

from pathlib import Path
from typing import Any

from releases.metadata import locales
from releases.metadata.files import Field, Reader

LISTING = {
    "title.txt": Field("title", 30),
    "short_description.txt": Field("shortDescription", 80),
    "full_description.txt": Field("fullDescription", 4000),
    "video.txt": Field("video", is_url=True),
}
NOTES = Field("releaseNotes", 500)


def read(reader: Reader, folder: Path, version_code: str) -> dict[str, Any]:
    """By locale: the listing, and the notes of this version code."""
    listings, notes, has_images = {}, {}, False
    for locale, path in reader.locales(folder, locales.GOOGLE_PLAY, "Google Play"):
        files = reader.entries(path)
        reader.warn_of_strays(files, LISTING)
        has_images |= bool(reader.entries(files.get("images")))
        if listing := reader.values(files, LISTING):
            listings[locale] = listing
        changelogs = reader.entries(files.get("changelogs"))
        changelog = changelogs.get(f"{version_code}.txt") or changelogs.get("default.txt")
        if changelog and (text := reader.value(changelog, NOTES)):
            notes[locale] = text
    if has_images:
        reader.warn(folder, "images are not sent; the store keeps the ones it has")
    return {"listings": listings, "notes": notes}
