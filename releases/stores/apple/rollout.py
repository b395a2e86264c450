"""Manual and phased release on the App Store."""

from releases.errors import NeedsPerson
from releases.states import Action, State
from releases.stores.apple import versions
from releases.stores.apple.client import AppleApp, Resource

PERCENT_BY_DAY = (1, 2, 5, 10, 20, 50, 100)
PHASES = {Action.PAUSE: "PAUSED", Action.RESUME: "ACTIVE", Action.COMPLETE: "COMPLETE"}


def choose_phasing(store: AppleApp, version: Resource, phased: bool) -> None:
    """Phasing is only ever added: to remove what a person chose would reach more users."""
    if phased and not version.related("appStoreVersionPhasedRelease"):
        inactive = {"phasedReleaseState": "INACTIVE"}
        store.api.create("appStoreVersionPhasedReleases", inactive, appStoreVersion=version)


def progress(version: Resource) -> tuple[State, float | None]:
    """How far a released version has come."""
    phasing = version.related("appStoreVersionPhasedRelease")
    if not phasing or phasing["phasedReleaseState"] == "COMPLETE":
        return State.LIVE, None
    day = min(max(phasing["currentDayNumber"] or 1, 1), len(PERCENT_BY_DAY))
    is_paused = phasing["phasedReleaseState"] == "PAUSED"
    return State.PAUSED if is_paused else State.ROLLING_OUT, PERCENT_BY_DAY[day - 1]


def steer(store: AppleApp, wanted: str, action: Action) -> None:
    version = versions.named(versions.versions(store), wanted)
    if version is None:
        raise NeedsPerson(f"Version {wanted} has gone from App Store Connect.")
    if action == Action.RELEASE:
        if version["appVersionState"] == "PENDING_DEVELOPER_RELEASE":
            store.api.create("appStoreVersionReleaseRequests", {}, appStoreVersion=version)
        return
    phasing = version.related("appStoreVersionPhasedRelease")
    if phasing and phasing["phasedReleaseState"] not in (PHASES[action], "COMPLETE"):
        store.api.update(phasing, {"phasedReleaseState": PHASES[action]})
