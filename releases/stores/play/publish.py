"""Puts text and a release into an edit, and steers a staged rollout."""

from collections.abc import Mapping
from typing import Any

from releases.errors import NeedsPerson
from releases.states import Action
from releases.stores.play.client import PlayApp
from releases.stores.play.edits import Edit, tidy
from releases.stores.play.errors import MustSendByHand, ReviewRunning


def differences(
    edit: Edit, text: Mapping[str, Any], track: str, version: str, code: str, percent: float
) -> dict[str, Any]:
    """The "listings" and the "release" that have to be written. Empty if nothing does."""
    listings = list(edit.listing_changes(text.get("listings", {})).values())
    changes: dict[str, Any] = {"listings": listings} if listings else {}
    held = edit.release(track, code) or {}
    notes = {note["language"]: tidy(note["text"]) for note in held.get("releaseNotes", [])}
    wanted = notes | text.get("notes", {})
    listed = {"releaseNotes": [{"language": key, "text": note} for key, note in wanted.items()]}
    if held.get("status", "draft") == "draft":
        changes["release"] = _at({"name": version, "versionCodes": [code]} | held | listed, percent)
    elif notes != wanted:
        changes["release"] = held | listed  # A person may have changed its share of users.
    return changes


def write(edit: Edit, track: str, changes: Mapping[str, Any]) -> None:
    for listing in changes.get("listings", []):
        edit.put_listing(listing)
    if "release" in changes:
        edit.put_release(track, changes["release"])


def steer(store: PlayApp, track: str, code: str, action: Action, percent: float | None) -> None:
    """Change a rollout in an edit of its own. Nothing is committed if it is already so."""
    edit = Edit.open(store)
    held = edit.release(track, code)
    if held is None:
        raise NeedsPerson(f"Version code {code} is no longer on the {track} track.")
    wanted = _steered(held, action, percent)
    if wanted == held:
        edit.discard()
        return
    edit.put_release(track, wanted)
    try:
        edit.commit()
    except ReviewRunning:
        raise NeedsPerson(
            "Other changes to this app are in review, and a commit would cancel that review. "
            "Do it in the Play Console."
        ) from None
    except MustSendByHand:
        # Saved but unsent, it would show on the track and so be taken for done.
        raise NeedsPerson(
            "Google takes changes to this app only by hand for now. Do it in the Play Console."
        ) from None


def _steered(release: dict[str, Any], action: Action, percent: float | None) -> dict[str, Any]:
    status = release.get("status")
    if status == "completed":
        return release
    match action:
        case Action.COMPLETE:
            return _at(release, 100)
        case Action.PAUSE:
            return release | {"status": "halted"}
        case Action.RESUME:
            return release | {"status": "inProgress" if "userFraction" in release else "completed"}
    if status == "halted":
        raise NeedsPerson("The rollout was halted in the Play Console. Resume it first.")
    return _at(release, max(percent or 0, release["userFraction"] * 100))


def _at(release: dict[str, Any], percent: float) -> dict[str, Any]:
    if percent < 100:
        return release | {"status": "inProgress", "userFraction": round(percent / 100, 8)}
    whole = {key: value for key, value in release.items() if key != "userFraction"}
    return whole | {"status": "completed"}
