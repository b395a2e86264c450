"""Outliving a database that is away, without flooding the log."""

import logging
from time import monotonic
from types import TracebackType

from django.db import Error

from jobs import db, upkeep

logger = logging.getLogger("jobs")

QUIET_FOR = 10.0


class Trouble:
    """A context manager that logs and swallows an error, leaving the connection to be renewed."""

    def __init__(self) -> None:
        self.failed_at = -QUIET_FOR
        self._logged_at = -QUIET_FOR

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, _: TracebackType | None) -> bool:
        if not isinstance(error, Exception):
            return False
        self.failed_at = monotonic()
        if self.failed_at - self._logged_at > QUIET_FOR:
            self._logged_at = self.failed_at
            if isinstance(error, db.TRANSIENT):
                logger.warning("The database did not answer; trying again. %s", error)
            else:
                logger.error("The worker met an error, and carries on.", exc_info=error)
        if isinstance(error, Error):
            upkeep.discard_connections()
        return True
