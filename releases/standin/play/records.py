"""What Google knows about one app, its rules for a commit, and what people can do to it."""

import copy
import itertools
from dataclasses import dataclass, field
from typing import Any

from releases.standin.wire import Ledger, Refuse, Reply

STATUSES = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED"}
STATUSES |= {404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 500: "INTERNAL"}
LISTING_LIMITS = {"title": 30, "shortDescription": 80, "fullDescription": 4000, "video": 2000}
NOTES_LIMIT = 500
DELETED = "This Edit has been deleted."
_edit_ids = itertools.count(10**19)


def refuse(status: int, message: str) -> Refuse:
    error = {"code": status, "message": message, "status": STATUSES[status]}
    return Refuse(Reply(status, {"error": error}))


@dataclass
class Content:
    """All that an edit is a copy of."""

    bundles: dict[int, str] = field(default_factory=dict)  # Hashes by version code.
    listings: dict[str, dict[str, str]] = field(default_factory=dict)
    tracks: dict[str, list[dict[str, Any]]] = field(default_factory=dict)


@dataclass(eq=False)
class Edit:
    content: Content
    id: str = field(default_factory=lambda: str(next(_edit_ids)))
    ended: str = ""  # Why it can no longer be used.


@dataclass(eq=False, kw_only=True)
class AndroidApp(Ledger):
    account: str
    content: Content
    edits: dict[str, Edit] = field(default_factory=dict)
    reviews: dict[tuple[str, int], str] = field(default_factory=dict)  # By track and code.

    def open_edit(self) -> Edit:
        self.counts["edits"] += 1
        self.counts["edits_displaced"] += self.end_edits(DELETED)
        edit = Edit(copy.deepcopy(self.content))
        self.edits[edit.id] = edit
        return edit

    def edit(self, id_: str) -> Edit:
        edit = self.edits.get(id_)
        if edit is None or edit.ended:
            raise refuse(400, edit.ended if edit else DELETED)
        return edit

    def end_edits(self, why: str = "A change was made outside of this Edit.") -> int:
        """Any change in the Console does this."""
        open_edits = [edit for edit in self.edits.values() if not edit.ended]
        for edit in open_edits:
            edit.ended = why
        return len(open_edits)

    def put_listing(self, edit: Edit, listing: dict[str, str]) -> None:
        for name, value in listing.items():
            if name != "language" and len(value) > LISTING_LIMITS[name]:
                raise refuse(400, f"The {name} is too long for {listing['language']}.")
        if not listing.get("title"):
            raise refuse(400, f"This app has no title for language {listing['language']}.")
        self.counts["listing_writes"] += 1
        edit.content.listings[listing["language"]] = listing

    def put_track(self, edit: Edit, track: str, releases: list[dict[str, Any]]) -> None:
        for release in releases:
            is_staged = release["status"] in ("inProgress", "halted")
            if (
                is_staged != ("userFraction" in release)
                or not 0 < release.get("userFraction", 0.5) < 1
            ):
                raise refuse(400, "A fraction between 0 and 1 goes with a staged release only.")
            if any(len(note["text"]) > NOTES_LIMIT for note in release.get("releaseNotes", [])):
                raise refuse(403, "The release notes are too long.")
            if any(int(code) not in edit.content.bundles for code in release["versionCodes"]):
                raise refuse(400, "A version code of the release could not be found.")
        edit.content.tracks[track] = releases

    def commit(self, edit: Edit, options: dict[str, str]) -> None:
        self.counts["commit_calls"] += 1
        is_held = options.get("changesNotSentForReview") == "true"
        self._refuse_commit(is_held)
        if "IN_REVIEW" in self.reviews.values():
            if options.get("changesInReviewBehavior") == "ERROR_IF_IN_REVIEW":
                raise refuse(400, "You already have changes in review.")
            self.counts["reviews_cancelled"] += 1
        self.counts["commits"] += 1
        self.content = edit.content
        self.end_edits("This edit has already been successfully committed.")
        for track, releases in self.content.tracks.items():
            for key in [(track, int(release["versionCodes"][-1])) for release in releases]:
                if self.reviews.get(key) != "PUBLISHED":
                    self.reviews[key] = "NOT_SENT_FOR_REVIEW" if is_held else "IN_REVIEW"
        if self.strikes("commit_ambiguous", at="the reply"):
            raise refuse(500, "Internal error encountered.")

    def _refuse_commit(self, is_held: bool) -> None:
        if "daily_save_quota" in self.faults:
            self.counts["over_quota"] += 1
            raise refuse(403, "Daily save quota exceeded.")
        if self.strikes("commit_ambiguous"):
            raise refuse(400, "Some of the Android App Bundle uploads are not completed yet.")
        if "must_send_by_hand" in self.faults and not is_held:
            raise refuse(400, "Please set the query parameter changesNotSentForReview to true.")
        if "must_send_by_hand" not in self.faults and is_held:
            raise refuse(400, "The query parameter changesNotSentForReview must not be set.")

    def list_releases(self, track: str) -> list[dict[str, Any]]:
        if "track_hides_review" in self.faults and "IN_REVIEW" in self.reviews.values():
            if self.strikes("track_hides_review", at="the first read"):
                pass
            elif self.strikes("track_hides_review", 2):
                raise refuse(403, "Listing releases quota exceeded.")
            else:
                self.faults.remove("track_hides_review")
                self.reject()
        return [
            {
                "releaseName": release.get("name", ""),
                "track": track,
                "activeArtifacts": [{"versionCode": int(code)} for code in release["versionCodes"]],
                "releaseLifecycleState": "RELEASE_LIFECYCLE_STATE_"
                + self.reviews[track, int(release["versionCodes"][-1])],
            }
            for release in self.content.tracks.get(track, [])
        ]

    def approve(self, state: str = "PUBLISHED") -> None:
        self._move("IN_REVIEW", state)

    def reject(self) -> None:
        self._move("IN_REVIEW", "NOT_APPROVED")

    def send_by_hand(self) -> None:
        self.faults.discard("must_send_by_hand")
        self._move("NOT_SENT_FOR_REVIEW", "IN_REVIEW")
        self.end_edits()

    def release_by_hand(self, code: int, name: str, track: str = "production") -> None:
        self.content.bundles[code] = "0" * 64
        self.content.tracks[track] = [
            {"name": name, "versionCodes": [str(code)], "status": "completed"}
        ]
        self.reviews[track, code] = "IN_REVIEW"
        self.end_edits()

    def next_day(self) -> None:
        if self.counts["over_quota"]:
            self.faults.discard("daily_save_quota")

    def _move(self, before: str, after: str) -> None:
        self.reviews |= {key: after for key, state in self.reviews.items() if state == before}
