"""A fleet's way to review, against a stand-in that shares the machine and answers at once."""

import time

import jobs
from releases import rehearsal

from ..scenario import Bench, scenario


@scenario("releases")
def releases(bench: Bench) -> None:
    apps = bench.size(15)
    with jobs.workers([rehearsal.QUEUE], processes=2):
        _release(2)  # The workers start up, and load their keys.
        for _ in bench.repeats:
            bench.record("Release apps to both stores", apps / _release(apps), unit="apps/s")


def _release(apps: int) -> float:
    with rehearsal.rehearsing() as fleet:
        began = time.perf_counter()
        fleet.start_many(apps)
        fleet.wait(timeout=300)
        seconds = time.perf_counter() - began
        assert [(one.state, one.defect) for one in fleet.outcomes()] == [("in_review", "")] * apps
    return seconds
