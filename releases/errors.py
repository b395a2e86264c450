"""The ways in which a release can stop or wait."""

from datetime import timedelta

import jobs


class BadInput(jobs.PermanentError):
    """A file, a key or a setting is wrong. The message names it."""


class NeedsPerson(jobs.PermanentError):
    """Only a person can move this on, usually in the store's console."""


class NotAllowed(Exception):
    """The release's present state does not allow what was asked."""


class Obsolete(Exception):
    """The release was cancelled, restarted or moved on since this job was enqueued."""


class NotYet(Exception):
    """The store is not ready. The job asks again, and calls for a person when patience ends."""

    def __init__(
        self,
        reason: str,
        *,
        every: timedelta = timedelta(seconds=15),
        patience: timedelta = timedelta(hours=1),
    ) -> None:
        super().__init__(reason)
        self.every = every
        self.patience = patience
