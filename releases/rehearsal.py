"""Releases of invented apps to the stand-in, through the same jobs and clients as real ones.

    with rehearsing() as fleet:
        fleet.start_many(20, faults={"submit_dropped": 0.3}, seed=1)
        ...                                   # run workers on this machine that serve QUEUE
        fleet.wait(timeout=120)               # or poll fleet.is_settled()
        outcomes = fleet.outcomes()           # counted by the stand-in

Leaving the block removes the apps, their releases and their jobs.
"""

import contextlib
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from jobs.testing.server import serve
from releases import starting
from releases.handlers import reconciling, stage
from releases.models import App, Rehearsal, Release, Submission
from releases.standin import StandIn, brands
from releases.standin import faults as known_faults
from releases.standin.apple import history
from releases.states import WORKING, Platform, State

QUEUE = stage.REHEARSAL
VERSION = history.NEXT
MAX_APPS = 5000
# These play out after the store has confirmed, so only the reconciler can meet them.
LATE_FAULTS = {"withdrawn_looks_complete": Platform.IOS, "track_hides_review": Platform.ANDROID}


@dataclass(frozen=True, slots=True)
class Outcome:
    """Our state of one app, beside what the stand-in saw happen to it."""

    app: str
    state: str
    apple_uploads: int
    apple_submissions: int
    play_uploads: int
    play_commits: int
    faults: list[str]
    attention: str
    defect: str  # Empty unless Waybill did something that it never should.


class Fleet:
    """The invented apps of one rehearsal. `rehearsing` makes it."""

    def __init__(self, row: Rehearsal, stand_in: StandIn) -> None:
        self.row, self.stand_in = row, stand_in
        self._faults: dict[str, set[str]] = {}

    @property
    def submissions(self) -> QuerySet[Submission]:
        return Submission.objects.filter(release__app__rehearsal=self.row)

    def start(self, slug: str, faults: Collection[str] = (), **settings: Any) -> Release:
        """Invent an app with these faults and App fields, and start its release."""
        fields = brands.add(self.stand_in, Path(self.row.folder), slug, faults) | settings
        app = App.objects.create(rehearsal=self.row, **fields)
        self._faults[slug] = set(faults)
        release = starting.start(app, starting.Request(VERSION, replace_rejected=True)).release
        assert release
        return release

    def start_many(
        self, apps: int, faults: Mapping[str, float] | None = None, seed: int = 0
    ) -> None:
        """`faults` gives the share of apps that meet each, and the seed picks which."""
        for number, hand in enumerate(known_faults.deal(faults or {}, apps, seed), start=1):
            self.start(f"brand-{number:0{max(len(str(apps)), 3)}}", hand)

    def is_settled(self) -> bool:
        """Whether nothing more will happen. Each call also plays the reconciler and the clock."""
        self.stand_in.next_day()
        reconciling.notice_broken_jobs(self.submissions)
        late = Q(pk__in=[])
        for fault, platform in LATE_FAULTS.items():
            slugs = [slug for slug, faults in self._faults.items() if fault in faults]
            late |= Q(release__app__slug__in=slugs, platform=platform)
        pending = self.submissions.filter(late, state=State.IN_REVIEW)
        reconciling.read_now(pending.filter(next_read_at__lte=timezone.now()))
        return not self._is_working() and not pending.exists()

    def wait(self, timeout: float, on_tick: Callable[[], object] = lambda: None) -> bool:
        """False if time ran out first."""
        deadline = time.monotonic() + timeout
        # Twice, since a job may end between the queries of the first call.
        while not (self.is_settled() and self.is_settled()):
            if time.monotonic() > deadline:
                return False
            on_tick()
            time.sleep(0.2)
        return True

    def outcomes(self) -> list[Outcome]:
        releases = Release.objects.filter(app__rehearsal=self.row).for_display()
        with self.stand_in.lock:
            return [self._outcome(release) for release in releases]

    def _is_working(self) -> bool:
        """A platform whose sibling has stopped stays "building", with no job left to move it."""
        flows = self.submissions.filter(state__in=WORKING).values("flow_id")
        return stage.own_jobs().filter(flow_id__in=flows, finished_at=None).exists()

    def _outcome(self, release: Release) -> Outcome:
        app = release.app
        apple = self.stand_in.apple.apps[app.bundle_id]
        play = self.stand_in.play.apps[app.package_name]
        counts = (
            *(apple.counts["uploads"], apple.counts["submissions"]),
            *(play.counts["uploads"], play.counts["commits"]),
        )
        is_in_review = (
            apple.version["appVersionState"] == "WAITING_FOR_REVIEW"
            and "IN_REVIEW" in play.reviews.values()
        )
        defects = {
            "Something was sent twice.": max(counts) > 1,
            "A running review was cancelled.": play.counts["reviews_cancelled"],
            "The stores do not have it.": release.state == State.IN_REVIEW and not is_in_review,
            "It did not finish in time.": release.state in WORKING,
        }
        return Outcome(
            app.slug,
            release.state,
            *counts,
            faults=sorted(self._faults[app.slug]),
            attention=" ".join(filter(None, (one.needs for one in release.submissions.all()))),
            defect=" ".join(defect for defect, is_there in defects.items() if is_there),
        )


@contextlib.contextmanager
def rehearsing(
    name: str = "rehearsal", *, lifetime: timedelta = timedelta(hours=1)
) -> Iterator[Fleet]:
    """Run a stand-in. If this process dies, the reconciler clears up after `lifetime`."""
    with tempfile.TemporaryDirectory(prefix=Rehearsal.FOLDER_PREFIX) as folder:
        stand_in = StandIn(Path(folder))
        with serve(stand_in) as url:
            row = Rehearsal.objects.create(
                name=name,
                port=int(url.rpartition(":")[2]),
                folder=folder,
                expires_at=timezone.now() + lifetime,
            )
            try:
                yield Fleet(row, stand_in)
            finally:
                reconciling.remove_rehearsal(row)
