"""From a claimed job to its outcome: the one place where handlers are looked up and called."""

from time import monotonic
from typing import Any

from jobs.declare import registry
from jobs.declare.handlers import Handler
from jobs.run import atomic, outcomes, verify
from jobs.run.batch import Batch
from jobs.run.job import RunningJob
from jobs.run.outcomes import Outcome


def run(batch: Batch) -> None:
    """Run the batch's jobs on this thread, until none is left or the batch is closed."""
    batch.begin()
    handlers = registry.handlers
    while job := batch.next_job():
        handler = handlers[job.handler]
        if handler.options.atomic:
            atomic.run(batch, job, handler)
        elif job.stored_past or handler.verifier:
            batch.finish(job, _run_with_care(batch, job, handler))
        else:
            value, error = batch.call(job, handler, handler.body)
            if value is None and error is None and job.stop is None:
                batch.succeeded.append(job)
            else:
                batch.finish(job, outcomes.of_call(job, handler, value, error))


def _run_with_care(batch: Batch, job: RunningJob, handler: Handler[..., Any]) -> Outcome | None:
    """For a job that may be obsolete, or whose effect may exist already."""
    if outcome := outcomes.obsolete(job, monotonic() - batch.claimed):
        return outcome
    verifier = handler.verifier
    if verifier and job.past.has_run:
        answer, error = batch.call(job, handler, verifier.check)
        if job.stop:
            return outcomes.stopped(job, handler, error)
        since_claim = monotonic() - batch.claimed
        if outcome := verify.of_check(job, handler, verifier, answer, error, since_claim):
            return outcome
    outcome = outcomes.of_call(job, handler, *batch.call(job, handler, handler.body))
    return verify.of_return(job, verifier) if verifier and outcome is None else outcome
