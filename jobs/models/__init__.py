from jobs.models.flows import Dependency, Flow, Wait
from jobs.models.history import Activity, Attempt, Log, Rollup, Step
from jobs.models.job import Job, Key
from jobs.models.oncall import Alert, Failure, Overview
from jobs.models.outbox import Cancellation, Lease, Outbox, Worker
from jobs.models.policy import Hold, Pause, Queue, Schedule, Start
from jobs.states import State

__all__ = [
    "Activity",
    "Alert",
    "Attempt",
    "Cancellation",
    "Dependency",
    "Failure",
    "Flow",
    "Hold",
    "Job",
    "Key",
    "Lease",
    "Log",
    "Outbox",
    "Overview",
    "Pause",
    "Queue",
    "Rollup",
    "Schedule",
    "Start",
    "State",
    "Step",
    "Wait",
    "Worker",
]
