"""The words for where a job stands."""

from django.db.models import IntegerChoices, TextChoices


class State(TextChoices):
    # Starting a job does not write its row, so "pending" also covers a job that is running.
    PENDING = "pending"
    WAITING = "waiting"
    UNCONFIRMED = "unconfirmed"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


FINAL = (State.SUCCEEDED, State.FAILED, State.CANCELLED)
UNFINISHED = (State.PENDING, State.WAITING, State.UNCONFIRMED)


class Stage(IntegerChoices):
    """Who may claim an outbox row."""

    SCHEDULED = 0  # Nobody, until it is due.
    READY = 1
    SUSPECT = 2  # Only a process that runs one job at a time: its worker died more than once.
    PARKED = 3  # Nobody, while its handler is paused or no worker of the queue knows it.


class OnFailure(TextChoices):
    """What a job does when one that it waits for fails."""

    FAIL = "fail"
    RUN = "run"
    CANCEL = "cancel"


class Event(TextChoices):
    """Why a job has a row of history."""

    ERROR = "error"
    TIMEOUT = "timeout"
    LOST = "lost"
    INTERRUPTED = "interrupted"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    RETRIED = "retried"
    HURRIED = "hurried"


FAULTS = (Event.ERROR, Event.TIMEOUT, Event.LOST)
