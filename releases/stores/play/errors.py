"""Sorts Google Play's refusals by their words: a 403 is often not about permission."""

from datetime import timedelta
from typing import TYPE_CHECKING

import jobs
import jobs.http
from releases.errors import BadInput, NeedsPerson, NotYet

if TYPE_CHECKING:
    from httpx import Response


class TokenRefused(Exception):
    """A 401, which a new token may cure."""


class EditLost(Exception):
    """The edit was committed, expired or invalidated. Only a new read can tell which."""


class Missing(jobs.PermanentError):
    """A track that was never used, or an upload that has expired."""


class CodeUsed(Exception):
    """The version code is taken, perhaps by this very bundle."""


class MustSendByHand(Exception):
    """After a rejection, Play saves changes only if they are not sent for review."""


class QuotaSpent(NotYet):
    """A rate limit in a 403's clothes."""


class ReviewRunning(NotYet):
    """A commit now would cancel a review."""

    def __init__(self) -> None:
        super().__init__(
            "Other changes to this app are in review at Google Play, and committing would cancel "
            "that review. Waiting for it to end.",
            every=timedelta(minutes=15),
            patience=timedelta(days=14),
        )


EDIT_LOST = (
    "edit has been deleted",
    "edit has expired",
    "outside of this edit",
    "already been successfully committed",
    "editalreadycommitted",
)
BAD_BUNDLE = ("wrong package name", "not signed", "not a valid zip")
ONLY_A_PERSON = {
    "existing users to upgrade": "Resubmit with a --build-number above the highest in Play.",
    "draft app": "The first release of an app must be sent from the Play Console.",
    "package not found": "Check package_name, and upload the first bundle in the Play Console.",
    "does not have permission": "Invite the service account to this app in the Play Console.",
    "has not been used in project": "Enable the Play Developer API for the service account.",
    **dict.fromkeys(
        ("must let us know whether", "targeting no countries", "issues with your account", "ad_id"),
        "The Play Console needs an answer from you.",
    ),
}


def judge(response: "Response") -> Exception | None:
    status = response.status_code
    if status == 308:  # "Resume incomplete", not a redirect.
        return None
    if status == 429 or not response.is_client_error:
        return jobs.http.judge(response)
    if status == 401:
        return TokenRefused()
    said = f"Google Play answered {status}: {_message(response)}"[:2000]
    words = response.text.lower()
    if any(fragment in words for fragment in EDIT_LOST):
        return EditLost(said)
    if "quota exceeded" in words:
        every = timedelta(minutes=60 if "daily" in words else 10)
        return QuotaSpent(said, every=every, patience=timedelta(days=3))
    if "uploads are not completed yet" in words:
        return NotYet("Google Play is processing the bundle.", every=timedelta(seconds=30))
    if "changes_already_in_review" in words or "already have changes in review" in words:
        return ReviewRunning()
    if "changesnotsentforreview to true" in words:
        return MustSendByHand(said)
    if "has already been used" in words:
        return CodeUsed(said)
    if any(fragment in words for fragment in BAD_BUNDLE):
        return BadInput(f"{said} Resubmit with a new build.")
    for fragment, advice in ONLY_A_PERSON.items():
        if fragment in words:
            return NeedsPerson(f"{advice} {said}")
    if status == 409 or "changesnotsentforreview must not be set" in words:
        return NotYet(said)
    return Missing(said) if status in (404, 410) else jobs.PermanentError(said)


def _message(response: "Response") -> str:
    try:
        return str(response.json()["error"]["message"])
    except (ValueError, KeyError, TypeError):
        return response.reason_phrase
