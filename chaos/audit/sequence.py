"""Checks that nothing ran before its turn."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from chaos.audit.evidence import Evidence, Job
from chaos.load import terms

_DEPENDENCIES = (
    "SELECT job_id, array_agg(after_id ORDER BY position) FROM jobs_dependency GROUP BY 1"
)

_TICKS = """
SELECT (SELECT count(*) FROM jobs_job WHERE handler = 'tick'),
       date_part('epoch', schedule.next_at - first.next_at),
       date_part('epoch', now() - schedule.next_at)
FROM jobs_schedule schedule, chaos_first_tick first WHERE name = 'tick'
"""


def no_dependent_started_early(evidence: Evidence) -> Iterator[str]:
    for job_id, after in evidence.rows(_DEPENDENCIES):
        if job := evidence.jobs.get(job_id):
            before = [evidence.jobs[one] for one in after]
            for earlier in before:
                if earlier.handler not in terms.MUST_FAIL:
                    yield from _follows(evidence, earlier, job)
            if job.handler == "stranded" and evidence.runs(job):
                yield f"{job} ran after a failure."
            if job.handler == "join" and job.result:
                results = [one.result for one in before]
                if job.result[1:] != results:
                    yield f"{job} saw the results {job.result[1:]} rather than {results}."


def no_delayed_job_started_early(evidence: Evidence) -> Iterator[str]:
    for job in evidence.jobs.values():
        for run in evidence.runs(job):
            if (early := job.arguments.get("not_before", 0) - run.began) > 0:
                yield f"{job} started {early:.3f} s early."


def ordered_groups_kept_order(evidence: Evidence) -> Iterator[str]:
    orders: dict[int, list[Job]] = defaultdict(list)
    for job in evidence.jobs.values():
        if job.queue == "ordered":
            orders[job.ticket[0]].append(job)
    for jobs in orders.values():
        for earlier, later in pairwise(jobs):
            yield from _follows(evidence, earlier, later)


def each_tick_fired_once(evidence: Evidence) -> Iterator[str]:
    ((fired, span, overdue),) = evidence.rows(_TICKS)
    if fired != round(span / terms.TICK):
        yield f"{fired} jobs were enqueued for {round(span / terms.TICK)} ticks."
    if not -terms.TICK <= overdue < 10:
        yield f"The schedule's next tick is {overdue:.1f} s overdue."


def _follows(evidence: Evidence, earlier: Job, later: Job) -> Iterator[str]:
    done = evidence.accepted(earlier)
    if any(not done or run.began < done.seen for run in evidence.runs(later)):
        yield f"{later} started before {earlier} had succeeded."
