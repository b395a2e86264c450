"""The words that releases, stores and pages share."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass

from django.db import models


class Platform(models.TextChoices):
    IOS = "ios", "iOS"
    ANDROID = "android", "Android"

    @property
    def store(self) -> str:
        return "App Store" if self == Platform.IOS else "Google Play"

    @property
    def suffix(self) -> str:
        return ".ipa" if self == Platform.IOS else ".aab"


class State(models.TextChoices):
    """Where a submission is. A release is in the first of these that one of its submissions is."""

    FAILED = "failed", "Failed"
    NEEDS_PERSON = "needs_person", "Needs a person"
    REJECTED = "rejected", "Rejected"
    WITHDRAWN = "withdrawn", "Withdrawn"
    CANCELLING = "cancelling", "Cancelling"
    BUILDING = "building", "Building"
    SUBMITTING = "submitting", "Submitting"
    IN_REVIEW = "in_review", "In review"
    APPROVED = "approved", "Approved"
    PAUSED = "paused", "Paused"
    ROLLING_OUT = "rolling_out", "Rolling out"
    LIVE = "live", "Live"
    SUPERSEDED = "superseded", "Superseded"
    CANCELLED = "cancelled", "Cancelled"


WORKING = frozenset({State.BUILDING, State.SUBMITTING})  # Our jobs have it.
STOPPED = frozenset({State.FAILED, State.NEEDS_PERSON})
SENT_BACK = frozenset({State.REJECTED, State.WITHDRAWN})
HALTED = STOPPED | SENT_BACK  # It goes no further without a person.
PARTLY_LIVE = frozenset({State.ROLLING_OUT, State.PAUSED})
WITH_STORE = PARTLY_LIVE | {State.IN_REVIEW, State.APPROVED, State.LIVE}
CLOSED = frozenset({State.LIVE, State.SUPERSEDED, State.CANCELLED})
FOLLOWED = frozenset(State) - WORKING - CLOSED  # The reconciler reads the store for these.


def overall(states: Iterable[str]) -> State:
    """The state of a release whose submissions are in these states."""
    return State(min(states, key=State.values.index))


class Action(models.TextChoices):
    """What a person can ask of a store after review."""

    RELEASE = "release", "Release"
    WIDEN = "widen", "Widen"
    PAUSE = "pause", "Pause"
    RESUME = "resume", "Resume"
    COMPLETE = "complete", "Complete"

    @property
    def states(self) -> frozenset[State]:
        """Where it makes sense. The store may be ahead of our last reading of a rollout."""
        narrow = {Action.RELEASE: State.APPROVED, Action.WIDEN: State.ROLLING_OUT}
        return frozenset({narrow[self]}) if self in narrow else PARTLY_LIVE


class Doubt(enum.Enum):
    """A reading that is not a state of ours. Stores lag, so one such reading changes nothing."""

    ABSENT = enum.auto()  # Nothing of this version was sent for review.
    DRAFT = enum.auto()  # The very submission that we sent is still a draft.
    UNCLEAR = enum.auto()  # The store contradicts itself, or uses a word that we do not know.


@dataclass(frozen=True, slots=True)
class Reading:
    """What one store said about one version, just now."""

    verdict: State | Doubt
    store_state: str  # In the store's own words.
    attention: str = ""  # What a person has to do, if anything.
    build_number: str = ""
    build_id: str = ""
    percent: float | None = None  # Of users, during a rollout.

    def satisfies(self, action: str, percent: float | None) -> bool:
        """Whether the store has done what was asked, or has gone past it."""
        if self.verdict == State.LIVE:
            return action not in ("", Action.PAUSE)
        match action:
            case Action.RELEASE:
                return self.verdict in PARTLY_LIVE or (
                    self.store_state == "PROCESSING_FOR_DISTRIBUTION"
                )
            case Action.WIDEN:
                return self.verdict == State.ROLLING_OUT and (self.percent or 0) >= (percent or 0)
            case Action.PAUSE:
                return self.verdict == State.PAUSED
            case Action.RESUME:
                return self.verdict == State.ROLLING_OUT
        return False
