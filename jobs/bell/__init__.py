"""Telling workers through Redis that a queue has work. It is only a hint, and never waited for.

A ring pushes a token to the list that lingering dispatchers block on, and sees to it that one RQ
job is waiting to wake a worker that is not lingering. A knock is a token that is sent just before
the job is written.
"""

from jobs.bell.places import answers, connect, own_rq_queue, pending_marker, server_of, token_list
from jobs.bell.ringer import knock, ring, ring_on_commit
from jobs.bell.wire import KNOCK, wake_rq_workers

__all__ = [
    "KNOCK",
    "answers",
    "connect",
    "knock",
    "own_rq_queue",
    "pending_marker",
    "ring",
    "ring_on_commit",
    "server_of",
    "token_list",
    "wake_rq_workers",
]
