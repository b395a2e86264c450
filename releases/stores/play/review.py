"""Reads a release's state at Google Play. A track says nothing about review; this list does."""

import contextlib
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from releases.states import Doubt, Reading, State
from releases.stores.play import edits
from releases.stores.play.client import PlayApp
from releases.stores.play.errors import Missing, QuotaSpent

VERDICTS = {
    "IN_REVIEW": State.IN_REVIEW,
    "APPROVED_NOT_PUBLISHED": State.APPROVED,
    "NOT_APPROVED": State.REJECTED,
    "NOT_SENT_FOR_REVIEW": State.NEEDS_PERSON,
    "DRAFT": State.NEEDS_PERSON,
    "PUBLISHED": State.LIVE,  # Or partly, or halted: only the track can tell.
}
ATTENTION = {
    "APPROVED_NOT_PUBLISHED": "Approved. Publish it in the Play Console; the API cannot.",
    "NOT_APPROVED": "Read Google's reason in the Play Console, then resubmit.",
    "NOT_SENT_FOR_REVIEW": (
        "Saved, but Google will not take it for review from the API. Press “Send for review” "
        "under Publishing overview in the Play Console."
    ),
    "DRAFT": "It is a draft. Roll it out in the Play Console, or resubmit.",
}
ON_TRACK = {"completed": State.LIVE, "inProgress": State.ROLLING_OUT, "halted": State.PAUSED}


@dataclass(frozen=True, slots=True)
class Summary:
    name: str
    version_codes: list[int]
    state: str


def summaries(store: PlayApp, track: str) -> list[Summary]:
    """This needs no edit, but Google allows few such reads."""
    try:
        listed = store.json("GET", f"tracks/{quote(track, safe='')}/releases").get("releases", [])
    except Missing:
        return []
    return [
        Summary(
            one.get("releaseName", ""),
            [artifact["versionCode"] for artifact in one.get("activeArtifacts", [])],
            one.get("releaseLifecycleState", "").removeprefix("RELEASE_LIFECYCLE_STATE_"),
        )
        for one in listed
    ]


def check_access(store: PlayApp, track: str) -> None:
    """Raise unless the service account can see the app. It opens no edit."""
    with contextlib.suppress(QuotaSpent):  # Google counts only calls that it has let in.
        summaries(store, track)


def read(store: PlayApp, track: str, version: str, our_codes: Collection[str]) -> Reading:
    """About the highest of our version codes that is listed.

    A published release comes back as LIVE; `read_rollout` then says how far.
    """
    listed = [one for one in summaries(store, track) if one.version_codes]
    ours = set(map(int, our_codes))
    code = max(ours & {code for one in listed for code in one.version_codes} or ours)
    version_code = str(code)
    later = [one for one in listed if min(one.version_codes) > code]
    # The Console names a release "43 (1.4.0)". Such a one is a person's new build of this version.
    rebuilt = [one for one in later if version in re.split(r"[\s()]+", one.name)]
    if found := next((one for one in listed if code in one.version_codes), None):
        if rebuilt and found.state == "NOT_APPROVED":
            found = rebuilt[0]
    elif rebuilt:
        found = rebuilt[0]
    elif successor := next((one for one in later if one.state != "DRAFT"), None):
        return Reading(State.SUPERSEDED, f"replaced by {successor.name}", "", version_code)
    else:
        return Reading(Doubt.ABSENT, "not on the track")
    held = version_code if code in found.version_codes else str(max(found.version_codes))
    verdict = VERDICTS.get(found.state, Doubt.UNCLEAR)
    return Reading(verdict, found.state, ATTENTION.get(found.state, ""), held, held)


def read_rollout(store: PlayApp, track: str, published: Reading) -> Reading:
    """This opens an edit, and so ends any other of this app."""
    with edits.looking(store) as edit:
        release: dict[str, Any] = edit.release(track, published.build_number) or {}
    if not release:  # A later release has its place, though that may still be in review.
        return replace(published, verdict=State.SUPERSEDED, store_state="PUBLISHED, replaced")
    status, fraction = release.get("status", ""), release.get("userFraction")
    return replace(
        published,
        verdict=ON_TRACK.get(status, Doubt.UNCLEAR),
        store_state=f"PUBLISHED, {status}",
        percent=round(fraction * 100, 6) if fraction else None,
    )
