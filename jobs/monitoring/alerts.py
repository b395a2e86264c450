"""Telling receivers when a problem appears and when it clears, once however many workers look."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.db.models import F, Q
from django.db.models.functions import Now
from django.dispatch import Signal

from jobs import conf
from jobs.models import Alert
from jobs.operate import health
from jobs.signals import problem_appeared, problem_cleared

# If a worker dies while it sends a signal, another sends it after this long.
CLAIM = timedelta(minutes=2)


def is_wanted() -> bool:
    return problem_appeared.has_listeners(Alert) or problem_cleared.has_listeners(Alert)


def interval() -> float:
    """Seconds between looks, so that a problem is seen several times before it is announced."""
    return min(max(conf.duration("ALERT_AFTER").total_seconds() / 3, 0.2), 10)


def look() -> None:
    """Note the present problems, and announce those that have come or gone for long enough."""
    patience = conf.duration("ALERT_AFTER")
    present = _note(health.problems())
    lasting = Q(pk__in=present, seen_at__gte=F("first_seen_at") + patience)
    is_news = Q(announced="") | Q(announced="warning", severity="error")
    _each(lasting & is_news, _announce)
    # One that was never announced starts afresh, so that two blips do not add up to an alert.
    is_over = Q(announced="") | Q(seen_at__lte=Now() - patience)
    _each(~Q(pk__in=present) & is_over, _clear)


def _note(problems: list[health.Problem]) -> list[int]:
    worst = {(problem.kind, problem.subject): problem for problem in reversed(problems)}
    rows = [
        Alert(kind=kind, subject=subject, severity=problem.severity, message=problem.message)
        for (kind, subject), problem in sorted(worst.items())
    ]
    Alert.objects.bulk_create(
        rows,
        update_conflicts=True,
        unique_fields=["kind", "subject"],
        update_fields=["severity", "message", "seen_at"],
    )
    return [row.pk for row in rows]


def _each(condition: Q, tell: Callable[[Alert], None]) -> None:
    """One worker claims each alert. No transaction stays open while receivers take their time."""
    is_free = Q(claimed_at=None) | Q(claimed_at__lt=Now() - CLAIM)
    alerts = Alert.objects.filter(condition, is_free)
    for alert in alerts.order_by("severity", "pk"):
        if alerts.filter(pk=alert.pk, announced=alert.announced).update(claimed_at=Now()):
            tell(alert)
            Alert.objects.filter(pk=alert.pk).update(claimed_at=None)


def _announce(alert: Alert) -> None:
    if _send(problem_appeared, alert):
        Alert.objects.filter(pk=alert.pk).update(announced=alert.severity)


def _clear(alert: Alert) -> None:
    if not alert.announced or _send(problem_cleared, alert):
        Alert.objects.filter(pk=alert.pk).delete()


def _send(signal: Signal, alert: Alert) -> bool:
    """False if every receiver raised, so that the next look tries again. Django logs the errors."""
    severity: Any = alert.severity
    problem = health.Problem(alert.kind, alert.subject, alert.message, severity)
    answers = signal.send_robust(Alert, problem=problem)
    return not answers or not all(isinstance(answer, Exception) for _, answer in answers)
