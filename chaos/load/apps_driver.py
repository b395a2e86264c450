"""Plays the stores and a model for the three apps, and then checks what the apps made of it.

Run as a program in the run's folder. It writes `apps-ready` with the environment that workers need
to find the stand-ins, works until `apps-finish` appears, and writes its findings to `apps-done`.
"""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from time import sleep
from typing import Any, TypeVar

import django
from django.core.wsgi import get_wsgi_application
from django.db import InterfaceError, OperationalError, connection

from chaos.rig.waiting import wait_for

T = TypeVar("T")

ENTRANTS, ROUNDS, RELEASES = 12, 3, 2
DELIVERIES = 15
PATIENCE = 120


class Driver:
    def __init__(self, stack: ExitStack, seed: int) -> None:
        import jobs
        from jobs.testing.server import serve
        from releases import rehearsal
        from tournaments.testing import StandInModel
        from webhooks.testing import StandIn

        self.seed = seed
        self.stores = stack.enter_context(StandIn(seed=seed))
        self.stores.site = stack.enter_context(serve(get_wsgi_application()))
        self.shop = self.stores.apple()
        self.fleet = stack.enter_context(rehearsal.rehearsing())
        jobs.pause(queue=rehearsal.QUEUE, reason="Until the faults have begun.")
        self.fleet.start_many(RELEASES, {"submit_dropped": 0.5, "commit_ambiguous": 0.5}, seed)
        model = stack.enter_context(serve(StandInModel(latency=0.2)))
        self.environment = {**self.stores.environment, "CHAOS_MODEL_URL": model}
        self.counts = {"webhooks posted": 0, "releases": RELEASES, "tournaments": 1}

    def work(self, is_over: Callable[[], bool]) -> Iterator[tuple[str, str]]:
        import jobs
        from releases import rehearsal
        from webhooks.testing import random_history

        steps: list[Callable[[], object]] = [
            self._tournament,
            partial(jobs.resume, queue=rehearsal.QUEUE),
        ]
        for _ in range(DELIVERIES):
            sleep(3)
            if steps:
                insist(steps.pop())
            random_history(self.shop)
            report = self.stores.deliver(duplicates=1, shuffle=True, drop=0.2, patience=PATIENCE)
            self.counts["webhooks posted"] += report.statuses.total()
            if set(report.statuses) - {200}:
                yield "webhooks", f"Posts were last answered with {report.statuses}."
        wait_for(is_over, 1200)

    def check(self) -> Iterator[tuple[str, str]]:
        from webhooks.reconciling.rounds import reconcile

        insist(partial(reconcile, [self.shop.source]))
        wait_for(lambda: not self.stores.differences(), PATIENCE, interval=1)
        yield from (("webhooks", difference) for difference in self.stores.differences())
        self.fleet.wait(PATIENCE)
        for one in self.fleet.outcomes():
            sent = [one.apple_uploads, one.apple_submissions, one.play_uploads, one.play_commits]
            if one.defect or one.state != "in_review" or sent != [1] * 4:
                yield "releases", str(one)
        yield from (("tournaments", problem) for problem in self._check_tournament())

    def _tournament(self) -> Any:
        import tournaments

        names = ["x" * length for length in range(1, ENTRANTS + 1)]
        rules: dict[str, Any] = {
            "criterion": "Which is longer?",
            "rounds": ROUNDS,
            "seed": self.seed,
        }
        return tournaments.start(names, judge="llm", key="chaos", **rules)

    def _check_tournament(self) -> Iterator[str]:
        from tournaments.models import Comparison, Tournament

        wait_for(Tournament.objects.exclude(state="running").exists, PATIENCE, interval=0.5)
        tournament = Tournament.objects.get()
        if tournament.state != "finished":
            yield f"The tournament is {tournament.state}. {tournament.reason}"
        for one in tournament.entrants.all():
            if one.played != ROUNDS:
                yield f"{one.name} played {one.played} of {ROUNDS} rounds."
        for pair in Comparison.objects.select_related("left", "right"):
            longer = "left" if len(pair.left.name) > len(pair.right.name) else "right"
            counted = pair.answers.exclude(winner="").count()
            if pair.winner != longer or counted != 1 + tournament.both_orders:
                yield f"{pair} went {pair.winner!r} on {counted} answers."


def insist(action: Callable[[], T]) -> T:
    while True:
        with suppress(OperationalError, InterfaceError):
            return action()
        connection.close()
        sleep(0.3)


def publish(name: str, document: object) -> None:
    Path("draft").write_text(json.dumps(document))
    Path("draft").rename(name)


if __name__ == "__main__":
    os.environ["CHAOS_MODEL_URL"] = "http://127.0.0.1"  # It must be set, and only workers call it.
    django.setup()
    with ExitStack() as resources:
        driver = Driver(resources, int(sys.argv[1]))
        publish("apps-ready", driver.environment)
        complaints = [*driver.work(Path("apps-finish").exists), *driver.check()]
    publish("apps-done", {"complaints": complaints, "counts": driver.counts})
