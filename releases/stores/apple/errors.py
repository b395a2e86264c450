"""Sorts Apple's refusals into wait, fail and ask a person."""

import re
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import jobs
import jobs.http
from releases.errors import NeedsPerson, NotYet

if TYPE_CHECKING:
    from httpx import Response

LAGGING = (
    "not ready to be submitted yet",
    "uploads still in progress",
    "cannot be found",
    "pre-release build could not be added",
    "'versionString' can not be modified",
    # These name something that our last read did not show yet. The next one will.
    "already added to another reviewSubmission",
    "another reviewSubmissions with id",
)
ONLY_A_PERSON = {
    "REQUIRED_AGREEMENTS_MISSING_OR_EXPIRED": "The account holder must accept Apple's agreements.",
    "CONCURRENT_REVIEW_SUBMISSION_LIMIT": "Finish or delete open submissions in App Store Connect.",
    "cannot create a new version": "Release or remove the other version in App Store Connect.",
    "previously used": "Start a release with another version.",
}


class TokenRefused(Exception):
    """A 401, which a new token may cure."""


class Missing(NotYet):
    """A 404. Apple gives one for a while about something that it has just created."""


class Refusal(jobs.PermanentError):
    """Any other 4xx, with Apple's codes and nested causes in its text."""


def judge(response: "Response") -> Exception | None:
    status = response.status_code
    if status == 429 and "Retry-After" not in response.headers:
        # The header's pairs are open-ended, and a 429 can come with much of the hour left.
        left = dict(re.findall(r"([\w-]+):(\d+)", response.headers.get("X-Rate-Limit", "")))
        seconds = 600 if left.get("user-hour-rem") == "0" else 60
        return jobs.RetryLater(seconds, reason="App Store Connect's rate limit for this key")
    if status == 429 or not response.is_client_error:
        return jobs.http.judge(response)
    if status == 401:
        return TokenRefused()
    causes = _causes(response)
    said = f"App Store Connect answered {status}: {' '.join(causes)}"[:2000]
    if status == 404:
        return Missing(said, patience=timedelta(minutes=20))
    # One cause that time will not cure is enough to stop.
    if all(any(fragment in cause for fragment in LAGGING) for cause in causes):
        return NotYet(said, patience=timedelta(minutes=30))
    for fragment, advice in ONLY_A_PERSON.items():
        if fragment in said:
            return NeedsPerson(f"{advice} {said}")
    if status == 403:
        return NeedsPerson(f"The key needs the App Manager role for this app. {said}")
    return Refusal(said)


def _causes(response: "Response") -> list[str]:
    """The nested errors, where there are any, since the outer one then says nothing useful."""
    try:
        errors = [cause for error in response.json()["errors"] for cause in _innermost(error)]
        causes = [f"{error.get('detail') or error['title']} [{error['code']}]" for error in errors]
    except (ValueError, KeyError, TypeError, AttributeError):
        causes = []
    return causes or [response.reason_phrase]


def _innermost(error: dict[str, Any]) -> list[dict[str, Any]]:
    nested = (error.get("meta") or {}).get("associatedErrors") or {}
    return [cause for causes in nested.values() for cause in causes] or [error]
