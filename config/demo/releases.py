"""Eight invented brands, released to a stand-in for both stores. One submit is dropped."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.db import DatabaseError, connection

from releases.handlers import reconciling
from releases.models import Rehearsal
from releases.rehearsal import Fleet, rehearsing

BRANDS: dict[str, dict[str, Any]] = {
    "dropped-submit": {"faults": ["submit_dropped"]},
    "ambiguous-commit": {"faults": ["commit_ambiguous"]},
    "sent-by-hand": {"faults": ["must_send_by_hand"]},
    "failed-upload": {"faults": ["upload_failed"]},
    "rejected": {},
    "held-back": {"manual_release": True},
    "staged": {"phased_release": True, "rollout_percent": 10},
    "published": {},
}
_running: list[Fleet] = []


@contextmanager
def services(folder: Path) -> Iterator[Mapping[str, str]]:
    """The stand-in forgets everything when it stops, so each `up` has a fleet of its own."""
    for earlier in Rehearsal.objects.filter(name="demo"):
        reconciling.remove_rehearsal(earlier)
    with rehearsing("demo", lifetime=timedelta(days=365)) as fleet:
        _running[:] = [fleet]
        yield {}


def seed(site: str) -> str:
    page = f"{site.rstrip('/')}/admin/releases/fleet/"
    return f"Releases to a stand-in; see the history of dropped-submit: {page}"


def resume(site: str) -> None:
    (fleet,) = _running
    for slug, options in BRANDS.items():
        fleet.start(slug, **options)
    threading.Thread(target=_review, args=[fleet], daemon=True).start()


def _review(fleet: Fleet) -> None:
    """Play the stores' reviewers, once everything has been submitted."""
    with suppress(DatabaseError):  # The demo was stopped first.
        if fleet.wait(timeout=600):
            apple, play = fleet.stand_in.apple.apps, fleet.stand_in.play.apps
            with fleet.stand_in.lock:
                apple["example.rejected"].reject("METADATA_REJECTED")
                play["example.rejected"].approve()
                for name in ("example.heldback", "example.staged", "example.published"):
                    apple[name].approve()
                    play[name].approve()
            reconciling.read_now(fleet.submissions)
    connection.close()
