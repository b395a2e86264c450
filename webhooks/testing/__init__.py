"""A stand-in for Apple and Google, for tests and demos. See docs/webhooks-testing.md."""

from webhooks.testing.histories import random_history
from webhooks.testing.stand_in import StandIn

__all__ = ["StandIn", "random_history"]
