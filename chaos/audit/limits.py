"""Checks of the queues' limits, against the moments at which handlers really ran."""

from collections import defaultdict
from collections.abc import Iterator

from chaos.audit.evidence import Evidence, Job
from chaos.load import terms
from chaos.witness import Run

Runs = list[tuple[Job, Run]]


def concurrency_held(evidence: Evidence) -> Iterator[str]:
    for queue in ("narrow", "grouped", "ordered"):
        for runs in _by_group(evidence, queue):
            ends: list[float] = []
            for job, run in runs:
                ends = [end for end in ends if end > run.began] + [_end(evidence, run)]
                if len(ends) > (limit := _concurrency(evidence, job)):
                    yield f"{job} was one of {len(ends)} at {run.began:.3f}. The limit is {limit}."


def rates_held(evidence: Evidence) -> Iterator[str]:
    for queue, rate in [("metered", terms.RATE), ("grouped", terms.GROUP_RATE)]:
        for runs in _by_group(evidence, queue):
            for (_, first), (job, run) in zip(runs, runs[rate:], strict=False):
                if (span := run.began - first.began) < 1:
                    yield f"{job} made {rate + 1} starts in {span:.3f} s, at {run.began:.3f}."


def _by_group(evidence: Evidence, queue: str) -> list[Runs]:
    groups: dict[str, Runs] = defaultdict(list)
    for job in evidence.jobs.values():
        if job.queue == queue:
            groups[job.group] += [(job, run) for run in evidence.runs(job)]
    return [sorted(runs, key=lambda pair: pair[1].began) for runs in groups.values()]


def _end(evidence: Evidence, run: Run) -> float:
    """A run that was frozen past its lease counts until then: nothing could have stopped it."""
    freezes = [
        freeze.began
        for freeze in evidence.site.freezes
        if freeze.pid == run.pid and run.began < freeze.ended
    ]
    return min([run.seen, *freezes])


def _concurrency(evidence: Evidence, job: Job) -> int:
    if job.queue != "narrow":
        return terms.GROUP_CONCURRENCY if job.queue == "grouped" else 1
    # Old workers too must hold a job that came after the deploy to the new policy.
    receipt = evidence.testimony.receipts.get(job.ticket[0])
    is_new = receipt and receipt.opened > evidence.site.deployed_at
    return terms.CONCURRENCY["new" if is_new else "old"]
