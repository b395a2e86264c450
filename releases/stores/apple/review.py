"""Submits a version for review, and reads what became of it."""

from releases.errors import NeedsPerson, NotYet
from releases.states import Doubt, Reading, State
from releases.stores.apple import rollout, versions
from releases.stores.apple.client import AppleApp, Resource

WITH_APPLE = {"WAITING_FOR_EXPORT_COMPLIANCE", "WAITING_FOR_REVIEW", "IN_REVIEW"}
VERDICTS = {
    "ACCEPTED": State.APPROVED,
    "PENDING_DEVELOPER_RELEASE": State.APPROVED,
    "PENDING_APPLE_RELEASE": State.APPROVED,
    "PROCESSING_FOR_DISTRIBUTION": State.APPROVED,
    "READY_FOR_DISTRIBUTION": State.LIVE,
    "REPLACED_WITH_NEW_VERSION": State.SUPERSEDED,
    "DEVELOPER_REJECTED": State.WITHDRAWN,
    **dict.fromkeys(versions.REJECTED, State.REJECTED),
}
ATTENTION = {
    "ACCEPTED": "Another item of the same submission holds it up; see App Store Connect.",
    "PENDING_DEVELOPER_RELEASE": "Approved, and waiting for you to release it.",
    "DEVELOPER_REJECTED": "It was withdrawn in App Store Connect. Resubmit or cancel.",
    "INVALID_BINARY": "Apple found the build invalid and mailed the reason. Resubmit a new build.",
    "METADATA_REJECTED": "Read Apple's reason in App Store Connect, fix the text and resubmit.",
    "REJECTED": "Read Apple's reason in App Store Connect, then resubmit.",
}


def read(store: AppleApp, wanted: str, sent_submission_id: str = "") -> Reading:
    """The version decides. A submission that reads COMPLETE may have been withdrawn."""
    version = versions.named(versions.versions(store), wanted)
    if version is None:
        return Reading(Doubt.ABSENT, "no such version")
    state = version["appVersionState"]
    verdict: State | Doubt = VERDICTS.get(state, Doubt.UNCLEAR)
    said, percent = str(state), None
    if state in WITH_APPLE:
        submission = versions.submission_of(store, version)
        if submission and submission["state"] in WITH_APPLE:
            verdict = State.IN_REVIEW
        else:
            said += f", submission {submission['state'] if submission else 'not open'}"
    elif state in versions.UNSENT:
        drafts = [draft.id for draft in _drafts(store) if version.id in _contents(store, draft)]
        verdict = Doubt.DRAFT if sent_submission_id in drafts else Doubt.ABSENT
    elif verdict == State.LIVE:
        verdict, percent = rollout.progress(version)
    build = version.related("build")
    number, build_id = (build["version"], build.id) if build else ("", "")
    return Reading(verdict, said, ATTENTION.get(state, ""), number, build_id, percent)


def make_ready(
    store: AppleApp, wanted: str, build_number: str, build_id: str, *, phased: bool
) -> Resource | None:
    """A draft that holds the version with its build. None if Apple already has just that."""
    version = versions.named(versions.versions(store), wanted)
    if version is None:
        raise NeedsPerson(f"Version {wanted} has gone from App Store Connect. Resubmit.")
    if version["appVersionState"] not in versions.EDITABLE:
        versions.require_build(version, build_number)
        return None
    versions.close_rejection(store, version)
    if getattr(version.related("build"), "id", None) != build_id:
        store.api.relate(version, "build", Resource.named("builds", build_id))
    rollout.choose_phasing(store, version, phased)
    draft = _draft_for(store, version)

    version = store.api.get(version.path, {"include": "build"})
    if getattr(version.related("build"), "id", None) != build_id:
        raise NotYet(f"Apple does not show build {build_number} on the version yet.")
    if version["appVersionState"] != "READY_FOR_REVIEW":
        raise NotYet("Apple has not marked the version ready for review yet.")
    return draft


def submit(store: AppleApp, draft: Resource) -> None:
    """Apple's answer proves nothing. Only `read` does."""
    store.api.update(draft, {"submitted": True})


def withdraw(store: AppleApp, wanted: str) -> None:
    version = versions.named(versions.versions(store), wanted)
    submission = version and versions.submission_of(store, version)
    if submission and submission["state"] in WITH_APPLE:
        store.api.update(submission, {"canceled": True})


def _draft_for(store: AppleApp, version: Resource) -> Resource:
    """Drafts cannot be deleted and an app may have five, so one is made only if none will do."""
    drafts = [(draft, _contents(store, draft)) for draft in _drafts(store)]
    for draft, contents in drafts:
        if contents == [version.id]:
            return draft
        if version.id in contents:
            raise NeedsPerson(
                "The draft submission also holds items that someone else added, which would go "
                "to review too. Submit it in App Store Connect, or remove them and retry."
            )
    empty = next((draft for draft, contents in drafts if not contents), None)
    draft = empty or store.api.create("reviewSubmissions", {"platform": "IOS"}, app=store.record)
    store.api.create("reviewSubmissionItems", {}, reviewSubmission=draft, appStoreVersion=version)
    return draft


def _drafts(store: AppleApp) -> list[Resource]:
    return [one for one in versions.open_submissions(store) if one["state"] == "READY_FOR_REVIEW"]


def _contents(store: AppleApp, draft: Resource) -> list[str]:
    """For each item, the id of its version, or its own id if it is something else."""
    items = store.api.all(f"{draft.path}/items", {"include": "appStoreVersion"})
    kept = [item for item in items if item["state"] != "REMOVED"]
    return [(item.related("appStoreVersion") or item).id for item in kept]
