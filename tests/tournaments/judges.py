"""A host's judges, as any installed app may have them."""

import logging
from types import SimpleNamespace

import jobs
import tournaments

court = SimpleNamespace(asked=[], failing={})


@tournaments.judge
def heavier(left, right):
    """The greater weight wins."""
    court.asked.append(frozenset({left.name, right.name}))
    logging.getLogger(__name__).info("Weighing %s against %s.", left.name, right.name)
    for name in (left.name, right.name):
        if name in court.failing:
            raise court.failing[name]
    return max(left, right, key=lambda each: each["weight"])


@tournaments.judge(instant=True)
def heavier_at_once(left, right):
    if court.failing.keys() & {left.name, right.name}:
        raise jobs.PermanentError("The scales are broken.")
    return "left" if left["weight"] > right["weight"] else "right"


@tournaments.judge(instant=True)
def never_ready(left, right):
    raise jobs.RetryLater(1)


@tournaments.judge(name="undecided")
def forgets_to_return(left, right):
    pass


def weights(count):
    """W1 is the lightest."""
    return [{"name": f"W{weight}", "weight": weight} for weight in range(1, count + 1)]
