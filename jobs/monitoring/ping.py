"""The outgoing heartbeat. When it stops, the service that expects it raises the alarm."""

import logging
from http.client import HTTPException
from urllib.request import urlopen

from jobs import conf
from jobs.models import Worker

logger = logging.getLogger("jobs")


def send() -> float:
    """Ping if the database answers and a worker is alive. Returns the seconds until the next."""
    every = max(conf.duration("HEARTBEAT_EVERY").total_seconds(), 0.1)
    if not Worker.objects.live().exists():
        return min(every, 1)
    try:
        # Not httpx, which would log the address. The address is the secret.
        urlopen(conf.setting("HEARTBEAT_URL"), timeout=10).close()
    except (OSError, HTTPException) as error:
        logger.warning(
            "The heartbeat ping failed (%s).", getattr(error, "code", type(error).__name__)
        )
        return min(every, 10)
    return every
