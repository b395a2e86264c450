"""Finds the App Store version that a release is about, or makes room for it."""

from releases.errors import NeedsPerson, NotYet
from releases.stores.apple.client import AppleApp, Resource
from releases.versions import same_version

UNSENT = {"PREPARE_FOR_SUBMISSION", "READY_FOR_REVIEW"}
REJECTED = {"REJECTED", "METADATA_REJECTED", "INVALID_BINARY"}
EDITABLE = UNSENT | REJECTED | {"DEVELOPER_REJECTED"}
RELEASED = {"READY_FOR_DISTRIBUTION", "REPLACED_WITH_NEW_VERSION"}
OPEN_SUBMISSIONS = "READY_FOR_REVIEW,WAITING_FOR_REVIEW,IN_REVIEW,UNRESOLVED_ISSUES,CANCELING"


def versions(store: AppleApp) -> list[Resource]:
    include = "build,appStoreVersionPhasedRelease"
    return store.all("appStoreVersions", {"filter[platform]": "IOS", "include": include})


def named(known: list[Resource], wanted: str) -> Resource | None:
    return next((one for one in known if same_version(one["versionString"], wanted)), None)


def submission_of(store: AppleApp, version: Resource) -> Resource | None:
    """The submission that was sent with this version and is still open."""
    for submission in open_submissions(store):
        held = submission.related("appStoreVersionForReview")
        if held and held.id == version.id and submission["state"] != "READY_FOR_REVIEW":
            return submission
    return None


def open_submissions(store: AppleApp) -> list[Resource]:
    wanted = {"filter[platform]": "IOS", "filter[state]": OPEN_SUBMISSIONS}
    return store.all("reviewSubmissions", wanted | {"include": "appStoreVersionForReview"})


def prepare(
    store: AppleApp, wanted: str, build_number: str, *, replace_rejected: bool
) -> tuple[Resource, bool]:
    """The version, created or renamed if need be, and whether it is the app's first.

    It is editable, or else it is already with Apple and holds this very build.
    """
    known = versions(store)
    version = named(known, wanted)
    if version and version["appVersionState"] not in EDITABLE:
        require_build(version, build_number)
    elif version:
        close_rejection(store, version)
    else:
        _make(store, known, wanted, replace_rejected)
        known = versions(store)
        if not (version := named(known, wanted)):
            raise NotYet(f"Apple does not list version {wanted} yet.")
    return version, len(known) == 1


def require_build(version: Resource, build_number: str) -> None:
    build = version.related("build")
    if not build or build["version"] != build_number:
        raise NeedsPerson(
            f"Conflict: {version['versionString']} is already {version['appVersionState']} with "
            f"build {build['version'] if build else 'none'}, not {build_number}. Nothing was "
            "cancelled. Remove it from review in App Store Connect and retry, or cancel this "
            "release."
        )


def close_rejection(store: AppleApp, version: Resource) -> None:
    """A rejected submission stays open and holds its version until it is cancelled."""
    submission = submission_of(store, version)
    if submission is None:
        return
    if submission["state"] == "UNRESOLVED_ISSUES":
        store.api.update(submission, {"canceled": True})
    raise NotYet(f"Apple is closing the earlier submission of {version['versionString']}.")


def _make(store: AppleApp, known: list[Resource], wanted: str, replace_rejected: bool) -> None:
    """Apple allows one unreleased version, so an editable one is renamed."""
    other = next((one for one in known if one["appVersionState"] not in RELEASED), None)
    if other is None:
        attributes = {"platform": "IOS", "versionString": wanted}
        store.api.create("appStoreVersions", attributes, app=store.record)
        return
    name, state = other["versionString"], other["appVersionState"]
    if state not in EDITABLE:
        raise NeedsPerson(
            f"Conflict: {name} is {state}, and Apple allows one unreleased version at a time. "
            "Nothing was cancelled. Retry once it is live or withdrawn."
        )
    if state in REJECTED and not replace_rejected:
        raise NeedsPerson(
            f"{name} was rejected and still holds the app's one unreleased version. Retry with "
            f"--replace-rejected to cancel its submission and turn it into {wanted}."
        )
    close_rejection(store, other)
    store.api.update(other, {"versionString": wanted})
