"""The supervisor's threads for monitoring. They are its own, so a slow receiver delays no job."""

from jobs import conf
from jobs.monitoring import alerts
from jobs.worker.routine import Routine


def wanted() -> list[Routine]:
    """None, unless the host listens for alerts or has a heartbeat address."""
    routines = []
    if alerts.is_wanted():
        routines.append(Routine("alerts", _look))
    if conf.setting("HEARTBEAT_URL"):
        from jobs.monitoring import ping

        routines.append(Routine("ping", ping.send))
    return routines


def _look() -> float:
    alerts.look()
    return alerts.interval()
