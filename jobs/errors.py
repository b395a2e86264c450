"""The exceptions that callers and handlers treat differently."""

from typing import TYPE_CHECKING, Literal

from jobs.values import Duration, seconds

if TYPE_CHECKING:
    from jobs.models import Flow


class PermanentError(Exception):
    """Raise it in a handler to fail the job without retries."""


class RetryLater(Exception):
    """Raise it in a handler to wait without holding a worker or spending an attempt.

    With `hold`, no other job of the same queue or group starts during the wait either.
    """

    def __init__(
        self, seconds: Duration, reason: str = "", *, hold: Literal["queue", "group"] | None = None
    ) -> None:
        if hold not in (None, "queue", "group"):
            raise ValueError(f'hold must be "queue", "group" or None, not {hold!r}.')
        self.seconds = _wait(seconds)
        self.reason = reason
        self.hold = hold
        super().__init__(reason or f"Asked to wait {self.seconds:g} s.")


class Interrupted(BaseException):
    """Raised inside a handler that must stop. `except Exception` does not catch it."""


class InvalidArguments(TypeError, ValueError):
    """Nothing was enqueued. In a bulk enqueue, `index` is the position of the bad item."""

    index: int | None = None


class UnknownHandler(LookupError):
    """This process has no handler of that name."""


class NotPossible(ValueError):
    """An operator's request names something that does not exist or cannot be done."""


class DuplicateFlow(Exception):
    """The flow's key is taken by `flow`. Nothing was added."""

    def __init__(self, flow: "Flow") -> None:
        self.flow = flow
        super().__init__(f"Flow {flow.pk} ({flow.name}) already has the key {flow.key!r}.")


def _wait(duration: Duration) -> float:
    # A wait computed from a deadline may just have turned negative.
    return seconds(duration, "The wait", clamp=True)
