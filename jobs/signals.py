"""Signals for alerting. Each is sent by one `jobs worker`, with `problem`, a `health.Problem`."""

from django.dispatch import Signal

# Sent once for a problem that has lasted JOBS["ALERT_AFTER"], and again if it becomes an error.
problem_appeared = Signal()
# Sent once a problem that was announced has been gone for as long.
problem_cleared = Signal()
