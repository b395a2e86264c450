"""Verified jobs: the handler's word is not enough, and no rerun starts before a check."""

from typing import Any

from jobs.declare.handlers import Handler, Verifier
from jobs.errors import RetryLater
from jobs.redaction import scrub
from jobs.run import outcomes
from jobs.run.job import RunningJob
from jobs.run.outcomes import Outcome
from jobs.states import Event, State


def of_return(job: RunningJob, verifier: Verifier) -> Outcome:
    """The handler has returned, which opens the window."""
    return Outcome(
        job.id,
        State.UNCONFIRMED,
        result=job.result or "null",
        delay=0,
        confirm_in=verifier.within,
        was_cut_short=False,
    )


def of_check(
    job: RunningJob,
    handler: Handler[..., Any],
    verifier: Verifier,
    answer: object,
    error: BaseException | None,
    since_claim: float,
) -> Outcome | None:
    """What a check's answer means for a job that has run before. None: run the handler again."""
    past = job.past
    if answer and not error:
        return Outcome(job.id, State.SUCCEEDED, error="", spends_attempt=True)

    # Stores lag, so after a crash or a timeout the check gets its whole window.
    opened = verifier.within if past.was_cut_short else None
    window = opened if past.confirm_in is None else past.confirm_in
    if isinstance(error, RetryLater) and (window is None or window > 0):
        outcome = outcomes.raised(job, handler, error)
        if window is not None:
            outcome.state, outcome.confirm_in = State.UNCONFIRMED, window - since_claim
        return outcome
    if window is not None and window > 0:
        left = window - since_claim
        note = scrub(f"The check raised {type(error).__name__}.", 200) if error else ""
        delay = max(min(verifier.every, left), 0)
        return Outcome(job.id, State.UNCONFIRMED, note=note, delay=delay, confirm_in=left)

    if error:  # Unknown is not absent, so the handler must not run again yet.
        unknown = (
            RuntimeError("The check was told to wait.") if isinstance(error, RetryLater) else error
        )
        return outcomes.raised(job, handler, unknown)
    absent = f"Its effect was not confirmed within {verifier.within:g} s."
    if job.attempt > job.max_attempts:  # Its last attempt timed out.
        return Outcome(job.id, State.FAILED, Event.ERROR, absent, error_type="Unconfirmed")
    if window is not None and not past.was_cut_short:
        outcome = outcomes.failed(job, handler, absent)
        outcome.error_type = "Unconfirmed"
        return outcome
    return None
