"""A fitness app on both stand-in stores: a retry storm, a dropped renewal and everyday traffic."""

import json
import logging
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import jobs
import webhooks
from webhooks.models import Change, Source
from webhooks.reconciling.rounds import reconcile
from webhooks.testing import StandIn, random_history
from webhooks.testing.app import Parcel, wall_clock

logger = logging.getLogger(__name__)

APPLE, GOOGLE = "demo-fitness", "demo-fitness-play"
STORM, DROPPED = "2000000000000001", "2000000000000002"
STORM_SIZE = 50


@jobs.handler(name="demo.book_payment")
def book_payment(change_id: int) -> str:
    """The host's side: it runs once for each payment, however often the store tells of it."""
    change = Change.objects.get(pk=change_id)
    logger.info("Booked transaction %s", change.transaction_id)
    return change.transaction_id


webhooks.subscribe_to_changes(book_payment, source="demo-*", kinds=["purchased", "renewed"])


@dataclass(frozen=True)
class Stores:
    stand_in: StandIn
    seed: int
    began_at: int

    def act(self) -> tuple[list[Parcel], list[Parcel]]:
        """The same purchases on every start. Returns the everyday notifications and the storm's."""
        world = self.stand_in.world
        world.random.seed(self.seed)
        world.clock = lambda: self.began_at
        apple = self.stand_in.apple(APPLE, name="Fitness for iOS")
        google = self.stand_in.google(GOOGLE, name="Fitness for Android")
        for app in (apple, google) * 12:
            random_history(app, max_days_ago=20)
        unlucky = apple.subscribe(id=DROPPED, days_ago=30.1)
        everyday = self.stand_in.take()
        unlucky.renew()
        self.stand_in.take()
        apple.subscribe(id=STORM)
        world.clock = wall_clock
        return everyday, self.stand_in.take()


_running: list[Stores] = []


@contextmanager
def services(folder: Path) -> Iterator[Mapping[str, str]]:
    memory = folder / "stand-in.json"
    if not memory.exists():
        memory.write_text(json.dumps([secrets.randbits(128), wall_clock()]))
    seed, began_at = json.loads(memory.read_text())
    with StandIn(seed=seed) as stand_in:
        _running[:] = [Stores(stand_in, seed, began_at)]
        if Source.objects.filter(slug=APPLE).exists():
            _running[0].act()
        yield stand_in.environment


def seed(site: str) -> str:
    stand_in = _running[0].stand_in
    stand_in.site = site
    everyday, storm = _running[0].act()
    stand_in.deliver(storm, duplicates=STORM_SIZE - 1, threads=8, patience=20)
    stand_in.deliver(everyday, shuffle=True, threads=4, patience=20)
    stand_in.deliver([replace(storm[0], body=storm[0].body[:-12] + b'AAAAAAAAAA"}')])
    reconcile(Source.objects.filter(slug__in=[APPLE, GOOGLE]))
    return (
        f"Webhooks: {STORM_SIZE} deliveries made one subscription, {STORM}, and reconciliation "
        f"found the dropped renewal of {DROPPED}: "
        f"{site}/admin/webhooks/subscription/?q={STORM}+{DROPPED}"
    )


def resume(site: str) -> None:
    _running[0].stand_in.site = site
