"""Apple's rules for submissions and for releasing."""

import copy

from jobs.testing.server import HangUp
from releases.standin.apple.records import IosApp, Record, refuse
from releases.standin.apple.text import Attributes, Links, allow, require_editable

MAX_OPEN_SUBMISSIONS = 5
INVALID = (409, "STATE_ERROR.ENTITY_STATE_INVALID", "This resource cannot be reviewed.")


def create_submission(attributes: Attributes, links: Links) -> Record:
    allow(attributes, "platform")
    app = links["app"].app
    if (
        sum(one["state"] != "COMPLETE" for one in app.all("reviewSubmissions"))
        >= MAX_OPEN_SUBMISSIONS
    ):
        code = "STATE_ERROR.CONCURRENT_REVIEW_SUBMISSION_LIMIT_EXCEEDED"
        raise refuse(*INVALID, because=(code, "The app has too many open submissions."))
    app.counts["drafts"] += 1
    return app.add_draft()


def create_item(attributes: Attributes, links: Links) -> Record:
    draft, version = links["reviewSubmission"], links["appStoreVersion"]
    app, before = draft.app, version["appVersionState"]
    for other in app.all("reviewSubmissions"):
        if other["state"] != "COMPLETE" and other.links["appStoreVersionForReview"] is version:
            detail = (
                f"The version was already added to another reviewSubmission with id {other.id}."
            )
            raise refuse(*INVALID, because=("STATE_ERROR.ITEM_PART_OF_ANOTHER_SUBMISSION", detail))
    if draft["state"] != "READY_FOR_REVIEW":
        raise refuse(409, "STATE_ERROR", "The submission takes no more items.")
    require_editable(version)
    _require_complete(version)
    item = app.add_item(draft, version)
    if "version_not_ready" in app.faults:
        version["appVersionState"] = before
    return item


def update_submission(submission: Record, attributes: Attributes, links: Links) -> Record | None:
    allow(attributes, "submitted", "canceled")
    app = submission.app
    if attributes.get("canceled"):
        if submission["state"] not in ("WAITING_FOR_REVIEW", "IN_REVIEW", "UNRESOLVED_ISSUES"):
            raise refuse(409, "STATE_ERROR", "The submission cannot be canceled in this state.")
        app.counts["cancels"] += 1
        submission["state"] = "CANCELING"
        return None
    version = submission.links["appStoreVersionForReview"]
    app.counts["submit_calls"] += 1
    if submission["state"] not in ("READY_FOR_REVIEW", "UNRESOLVED_ISSUES") or version is None:
        raise refuse(409, "STATE_ERROR", "The submission cannot be submitted in this state.")
    _require_complete(version)
    if "version_missing_screenshot" in app.faults:
        code = "STATE_ERROR.SCREENSHOT_REQUIRED.APP_IPHONE_65"
        raise refuse(*INVALID, because=(code, "A screenshot for iPhone 6.5-inch is required."))
    if version["appVersionState"] == "PREPARE_FOR_SUBMISSION" or app.strikes("version_not_ready"):
        raise refuse(*INVALID, because=("STATE_ERROR", "Version is not ready to be submitted yet."))
    if app.strikes("submit_dropped") or "submit_dropped_always" in app.faults:
        pretence = copy.copy(submission)
        pretence.attributes = submission.attributes | {"state": "WAITING_FOR_REVIEW"}
        return pretence
    app.counts["submissions"] += 1
    app.move("WAITING_FOR_REVIEW", "WAITING_FOR_REVIEW")
    if app.strikes("already_in_review"):
        raise HangUp
    return None


def after_reading_versions(app: IosApp) -> None:
    drafts = [one for one in app.all("reviewSubmissions") if one["state"] == "READY_FOR_REVIEW"]
    is_added = any(draft.links["appStoreVersionForReview"] is app.version for draft in drafts)
    if is_added and not app.strikes("version_not_ready", at="a read"):  # Two reads lag.
        app.version["appVersionState"] = "READY_FOR_REVIEW"


def after_reading_submissions(app: IosApp) -> None:
    states = {one["state"] for one in app.all("reviewSubmissions")}
    was_sent = "WAITING_FOR_REVIEW" in states and app.counts["submissions"]
    if "CANCELING" in states or (was_sent and app.strikes("withdrawn_looks_complete")):
        app.withdraw()


def create_phasing(attributes: Attributes, links: Links) -> Record:
    allow(attributes, "phasedReleaseState")
    version = links["appStoreVersion"]
    if version.links["appStoreVersionPhasedRelease"]:
        raise refuse(409, "ENTITY_ERROR", "The version has a phased release.")
    phasing = version.app.add("appStoreVersionPhasedReleases", version, currentDayNumber=0)
    phasing["phasedReleaseState"] = "INACTIVE"
    version.links["appStoreVersionPhasedRelease"] = phasing
    return phasing


def update_phasing(phasing: Record, attributes: Attributes, links: Links) -> None:
    allow(attributes, "phasedReleaseState")
    state = phasing["phasedReleaseState"]
    if state == attributes["phasedReleaseState"]:
        raise refuse(409, "ENTITY_ERROR", "The phased release already has this value.")
    if state in ("COMPLETE", "INACTIVE"):
        raise refuse(409, "STATE_ERROR", "The phased release has not begun or is in a final state.")
    phasing.attributes |= attributes


def create_release_request(attributes: Attributes, links: Links) -> Record:
    version = links["appStoreVersion"]
    if version["appVersionState"] != "PENDING_DEVELOPER_RELEASE":
        raise refuse(409, "STATE_ERROR", "The version is not pending developer release.")
    version.app.publish()
    return Record(version.app, "appStoreVersionReleaseRequests", version, {})


def _require_complete(version: Record) -> None:
    build = version.links["build"]
    missing = [] if build else ["build"]
    if build and build["usesNonExemptEncryption"] is None:
        missing.append("usesNonExemptEncryption")
    is_update = len(version.app.all("appStoreVersions")) > 1
    needed = ["description", "keywords", "whatsNew"] if is_update else ["description", "keywords"]
    for text in version.children("appStoreVersionLocalizations"):
        missing += [name for name in needed if not text[name]]
    if missing:
        detail = f"You must provide a value for the attribute '{missing[0]}'."
        raise refuse(*INVALID, because=("ENTITY_ERROR.ATTRIBUTE.REQUIRED", detail))
