"""A Google Play edit: a private copy of the app that one commit makes real.

Opening an edit ends the account's other edit of that app, so every caller runs on the queue
that is grouped by package.
"""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from releases.stores.play.client import PlayApp
from releases.stores.play.errors import EditLost, Missing


@dataclass(frozen=True, slots=True)
class Edit:
    store: PlayApp
    id: str

    @classmethod
    def open(cls, store: PlayApp) -> "Edit":
        return cls(store, store.json("POST", "edits", json={})["id"])

    def bundle_hash(self, version_code: str) -> str | None:
        bundles = self._json("GET", "/bundles").get("bundles", [])
        hashes = {str(bundle["versionCode"]): bundle.get("sha256", "") for bundle in bundles}
        return hashes.get(version_code)

    def listing_changes(self, wanted: Mapping[str, dict[str, str]]) -> dict[str, dict[str, str]]:
        """For each language that differs, its whole listing as it should be."""
        listings = self._json("GET", "/listings").get("listings", []) if wanted else []
        held = {listing["language"]: listing for listing in listings}
        return {
            language: held.get(language, {"language": language}) | fields
            for language, fields in wanted.items()
            if any(tidy(held.get(language, {}).get(name)) != fields[name] for name in fields)
        }

    def put_listing(self, listing: dict[str, str]) -> None:
        self._json("PUT", f"/listings/{listing['language']}", json=listing)

    def release(self, track: str, version_code: str) -> dict[str, Any] | None:
        """The track's release that holds this version code."""
        try:
            releases = self._json("GET", f"/tracks/{quote(track, safe='')}").get("releases", [])
        except Missing:
            return None
        return next((one for one in releases if version_code in one.get("versionCodes", [])), None)

    def put_release(self, track: str, release: dict[str, Any]) -> None:
        body = {"track": track, "releases": [release]}
        self._json("PUT", f"/tracks/{quote(track, safe='')}", json=body)

    def commit(self, *, unsent: bool = False) -> None:
        """Never cancels a running review, which Play's default would."""
        params = {"changesInReviewBehavior": "ERROR_IF_IN_REVIEW"}
        if unsent:
            params["changesNotSentForReview"] = "true"
        self._json("POST", ":commit", params=params)

    def discard(self) -> None:
        with contextlib.suppress(EditLost):
            self._json("DELETE", "")

    def _json(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        return self.store.json(method, f"edits/{self.id}{path}", **options)


@contextlib.contextmanager
def looking(store: PlayApp) -> Iterator[Edit]:
    """An edit that is only read."""
    edit = Edit.open(store)
    yield edit
    edit.discard()


def tidy(text: str | None) -> str:
    return (text or "").replace("\r\n", "\n").strip()
