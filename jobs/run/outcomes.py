"""What a run means for its job. These are decisions only; `jobs.store` writes them."""

import logging
import traceback
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import msgspec

from jobs.declare import payload
from jobs.declare.handlers import Handler
from jobs.declare.options import exponential
from jobs.errors import PermanentError, RetryLater
from jobs.redaction import scrub
from jobs.run.job import NothingToDo, RunningJob, Stop
from jobs.states import Event, State
from jobs.store.journal import Entry
from jobs.values import MAX_NAME, seconds

logger = logging.getLogger("jobs")

MAX_ERROR = 2000
MAX_TRACEBACK = 20_000

SHUT_DOWN = "Its worker shut down before it finished."
KILLED = "Its worker was killed to end a handler that would not stop."


class Outcome(msgspec.Struct):
    """A change to one job. None leaves a field as it is."""

    job_id: int
    state: str
    # If set, the job gets a row of history.
    event: Event | None = None
    error: str | None = None
    error_type: str = ""
    location: str = ""
    traceback: str = ""
    by: str | None = None
    note: str = ""
    result: str | None = None
    did_nothing: bool = False
    delay: float | None = None
    # What is left of the verification window. Here None closes it.
    confirm_in: float | None = None
    spends_attempt: bool = False
    has_run: bool = True
    was_cut_short: bool | None = None
    # True adds to its crashes in a row, and False resets them.
    crashed: bool | None = None
    cause_id: int | None = None
    # "queue" or "group": none of its jobs starts until this one is due again.
    hold: str | None = None
    # How long it ran.
    seconds: float | None = None


@dataclass
class Report:
    """Jobs that are leaving one lease."""

    lease_id: int
    succeeded: list[RunningJob] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    unstarted: list[int] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    # Whatever stays in the lease has started.
    rest_started: bool = False
    # Only to be counted: the jobs behind `outcomes`, and atomic ones that are already recorded.
    others: list[RunningJob] = field(default_factory=list)
    committed: list[RunningJob] = field(default_factory=list)

    @property
    def ran(self) -> list[RunningJob]:
        return self.succeeded + self.committed + self.others

    @property
    def is_empty(self) -> bool:
        return not (self.succeeded or self.outcomes or self.unstarted or self.rest_started)

    def job_ids(self) -> set[int]:
        ids = {job.id for job in self.succeeded}
        ids.update([outcome.job_id for outcome in self.outcomes], self.unstarted)
        return ids


def of_call(
    job: RunningJob, handler: Handler[..., Any], value: object, error: BaseException | None
) -> Outcome | None:
    """What a handler's return or exception means. None is plain success, with `job.result` set."""
    if job.stop:
        return stopped(job, handler, error)
    if error is not None:
        return raised(job, handler, error)
    if isinstance(value, NothingToDo):
        note = scrub(str(value.reason), MAX_ERROR)
        outcome = Outcome(job.id, State.SUCCEEDED, error="", note=note, did_nothing=True)
        outcome.spends_attempt = True
        return outcome
    try:
        job.result = None if value is None else payload.dump(value)
    except ValueError as fault:  # Running it again would only repeat its effects.
        return raised(job, handler, PermanentError(f"The result {fault}."))
    return None


def raised(job: RunningJob, handler: Handler[..., Any], error: BaseException) -> Outcome:
    """A wait for `RetryLater`. Any other error is logged, and spends an attempt."""
    if isinstance(error, RetryLater):
        note = scrub(str(error.reason), MAX_ERROR)
        return Outcome(job.id, State.PENDING, note=note, delay=error.seconds, hold=error.hold)
    logger.error(
        "Job %d (%s) failed on attempt %d.",
        job.id,
        handler.name,
        job.attempt,
        exc_info=error,
        extra={"job_id": job.id, "flow_id": job.flow_id},
    )
    outcome = failed(job, handler, "", is_permanent=isinstance(error, PermanentError))
    _describe(outcome, error)
    # It is part of a cycle, which would keep the handler's locals alive.
    error.__traceback__ = None
    return outcome


def failed(
    job: RunningJob, handler: Handler[..., Any], error: str, *, is_permanent: bool = False
) -> Outcome:
    """A spent attempt: the job is retried after its backoff, or has failed for good."""
    outcome = Outcome(job.id, State.FAILED, Event.ERROR, error, spends_attempt=True)
    outcome.was_cut_short = False
    if not is_permanent and job.attempt < job.max_attempts:
        outcome.state, outcome.delay = (
            State.PENDING,
            _backoff(handler, job.attempt - job.past.forgiven),
        )
    return outcome


def timed_out(job_id: int, handler: Handler[..., Any], used: int) -> Outcome:
    """`used` counts the attempts that max_attempts limits, this one included."""
    error = f"It ran past its timeout of {handler.options.timeout:g} s."
    logger.error("Job %d (%s) timed out.", job_id, handler.name, extra={"job_id": job_id})
    outcome = Outcome(job_id, State.FAILED, Event.TIMEOUT, error, error_type="Timeout")
    outcome.spends_attempt = outcome.was_cut_short = True
    if handler.verifier and used <= handler.options.max_attempts:
        outcome.state, outcome.delay = State.PENDING, 0  # The effect may have landed all the same.
    elif used < handler.options.max_attempts:
        outcome.state, outcome.delay = State.PENDING, _backoff(handler, used)
    return outcome


def stopped(job: RunningJob, handler: Handler[..., Any], error: BaseException | None) -> Outcome:
    """A handler that was told to stop has not done its work, however it ended."""
    if job.stop is Stop.TIMEOUT:
        outcome = timed_out(job.id, handler, job.attempt - job.past.forgiven)
        if error:  # It shows where the handler was.
            outcome.traceback = _traceback(error)
        return outcome
    reasons = {
        Stop.SHUTDOWN: SHUT_DOWN,
        Stop.LEASE: "Its worker could not renew its lease.",
    }
    reason = reasons.get(job.stop) if job.stop else None
    event = Event.INTERRUPTED if reason else None
    return Outcome(job.id, State.PENDING, event, reason, was_cut_short=True)


def obsolete(job: RunningJob, since_claim: float) -> Outcome | None:
    """The end of a job that should no longer start, if this is one."""
    past = job.past
    if past.in_cancelled_flow:
        event, error = Event.CANCELLED, "Its flow was cancelled."
    elif past.expires_in is not None and past.expires_in <= since_claim and past.confirm_in is None:
        event, error = Event.EXPIRED, "It expired before it could run."
    else:
        return None
    return Outcome(job.id, State.CANCELLED, event, error, has_run=False)


def _backoff(handler: Handler[..., Any], attempt: int) -> float:
    try:
        return seconds(handler.options.backoff(attempt), "The backoff", clamp=True)
    except Exception:
        logger.exception("The backoff of %s failed, so the default is used.", handler.name)
        return exponential(attempt)


def _describe(outcome: Outcome, error: BaseException) -> None:
    kind = type(error)
    outcome.error_type = scrub(f"{kind.__module__}.{kind.__qualname__}", MAX_NAME)
    try:
        message = str(error)
    except Exception:
        message = "(its message cannot be printed)"
    outcome.error = scrub(f"{kind.__name__}: {message}" if message else kind.__name__, MAX_ERROR)
    outcome.traceback = _traceback(error)
    for frame, line in traceback.walk_tb(error.__traceback__):
        outcome.location = scrub(f"{frame.f_globals.get('__name__')}:{line}", MAX_NAME)


def _traceback(error: BaseException) -> str:
    """From the handler down, without the engine's frames that led to it."""
    frames = error.__traceback__
    while frames and frames.tb_next and _is_ours(frames.tb_frame):
        frames = frames.tb_next
    return scrub("".join(traceback.format_exception(type(error), error, frames)), MAX_TRACEBACK)


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("jobs.")
