from jobs.models.flows import Dependency, Flow, Wait
from jobs.models.history import Activity, Attempt, Log, Rollup, Step
from jobs.models.job import Job, Key
from jobs.models.outbox import Cancellation, Lease, Outbox, Worker
from jobs.models.policy import Hold, Pause, Queue, Schedule, Start
from jobs.states import State

__all__ = [
    "Activity",
    "Attempt",
    "Cancellation",
    "Dependency",
    "Flow",
    "Hold",
    "Job",
    "Key",
    "Lease",
    "Log",
    "Outbox",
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
