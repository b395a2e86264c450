"""A host that listens for alerts and has a heartbeat monitor."""

import os

from jobs.signals import problem_appeared, problem_cleared
from tests.jobs.settings import *  # noqa: F403

JOBS = {"ALERT_AFTER": 0.5, "HEARTBEAT_URL": os.environ["PING_URL"], "HEARTBEAT_EVERY": 0.2}


def note(signal, problem, **kwargs):
    from tests.jobs.shop.handlers import mark

    mark(f"{'appeared' if signal is problem_appeared else 'cleared'} {problem.subject}")


problem_appeared.connect(note)
problem_cleared.connect(note)
