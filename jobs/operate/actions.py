"""Acting on jobs and flows. Each returns how many jobs it changed, and leaves a record."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeAlias

from django.db.models import QuerySet
from django.db.models.functions import Now

from jobs import db
from jobs.errors import NotPossible
from jobs.models import Activity, Attempt, Flow, Job, State
from jobs.store import cancellation, revive
from jobs.values import LONGEST, Rate, storable

Targets: TypeAlias = Job | int | Iterable[Job | int]

BATCH = 2000


def retry(
    targets: Targets, *, by: str = "", reason: str = "", pace: str = "", matching: str = ""
) -> int:
    """Give failed and cancelled jobs a fresh set of attempts, and resume what waited for them.

    A job whose key another job has taken since is left as it is. A `pace` such as "10/s" spreads
    the jobs out in time, oldest first. `matching` tells the record how they were chosen.
    """
    ids = _ids(targets)
    delays = _spread(ids, pace) if pace else {}
    change = partial(revive.retry, by=by, delays=delays)
    return _each(f"retry at {pace}" if pace else "retry", ids, change, by, reason, matching)


def cancel(
    targets: Targets, *, by: str = "", reason: str = "", running: bool = True, matching: str = ""
) -> int:
    """Cancel unfinished jobs. A running one is told to stop, and is cancelled once it has.

    With `running=False`, jobs that are running or awaiting confirmation are left to finish.
    """
    why = storable(f"It was cancelled{f' by {by}' if by else ''}. {reason}".strip())
    change = cancellation.request if running else cancellation.cancel_unstarted
    return _each("cancel", _ids(targets), partial(change, by=by, reason=why), by, reason, matching)


def run_now(targets: Targets, *, by: str = "", reason: str = "", matching: str = "") -> int:
    """Make jobs that wait for their time, or for a retry, due at once."""
    return _each("run now", _ids(targets), partial(revive.hurry, by=by), by, reason, matching)


def dismiss(targets: Targets, *, by: str = "", reason: str = "", matching: str = "") -> int:
    """Stop reporting failed jobs as a problem. They stay failed, and can still be retried."""

    def close(ids: Sequence[int]) -> int:
        return Attempt.objects.filter(job_id__in=ids, is_open=True).update(is_open=False)

    return _each("dismiss", _ids(targets), close, by, reason, matching)


def retry_flow(flow: Flow | int, *, by: str = "", reason: str = "") -> int:
    """Resume a flow. Work that succeeded is not done again."""
    found = _find(flow)
    stopped = found.jobs.filter(state__in=[State.FAILED, State.CANCELLED])
    with db.atomic():
        before = stopped.count()
        revive.reopen_flows({found.pk})
        if not retry(stopped, by=by, reason=reason, matching=f"flow {found.pk}"):
            if found.cancelled_at:
                record("retry", f"flow {found.pk}", by, reason)
            return 0
        # Reviving one job revives those that ended because of it, which `retry` does not count.
        return before - stopped.count()


def cancel_flow(flow: Flow | int, *, by: str = "", reason: str = "") -> int:
    """Cancel a flow's unfinished jobs, and any that they may yet add. This frees its key."""
    found = _find(flow)
    with db.atomic():
        was_open = Flow.objects.filter(pk=found.pk, cancelled_at=None).update(cancelled_at=Now())
        count = cancel(found.jobs.unfinished(), by=by, reason=reason, matching=f"flow {found.pk}")
        if was_open and not count:
            record("cancel", f"flow {found.pk}", by, reason)
        return count


def dismiss_flow(flow: Flow | int, *, by: str = "", reason: str = "") -> int:
    found = _find(flow)
    failed = found.jobs.filter(state=State.FAILED)
    return dismiss(failed, by=by, reason=reason, matching=f"flow {found.pk}")


def record(action: str, target: str, by: str, reason: str = "", count: int | None = None) -> None:
    """Add a line to admin's Activity."""
    Activity.objects.create(
        action=action,
        target=storable(target),
        by=storable(by),
        reason=storable(reason),
        count=count,
    )


def _each(
    action: str,
    ids: list[int],
    change: Callable[[Sequence[int]], int],
    by: str,
    reason: str,
    matching: str,
) -> int:
    """Outside a transaction each batch commits by itself, so workers are never held up for long."""
    count = 0
    try:
        for start in range(0, len(ids), BATCH):
            count += change(ids[start : start + BATCH])
    finally:  # The batches before a refusal or a Ctrl-C have committed.
        if count and not db.connection().needs_rollback:
            many = f"{len(ids):,} jobs, {ids[0]} to {ids[-1]}"
            target = f"job {ids[0]}" if len(ids) == 1 else many
            record(action, f"{target} ({matching})" if matching else target, by, reason, count)
    return count


def _spread(ids: list[int], pace: str) -> dict[int, float]:
    try:
        rate = Rate.parse(pace)
    except ValueError as error:
        raise NotPossible(str(error)) from None
    gap = rate.period / rate.count
    return {job_id: min(place * gap, LONGEST) for place, job_id in enumerate(ids)}


def _ids(targets: Targets) -> list[int]:
    # Any other queryset, such as `values_list("job_id", flat=True)`, stands for what it yields.
    if isinstance(targets, QuerySet) and targets.model is Job and not targets.query.values_select:
        return sorted(targets.values_list("pk", flat=True))
    jobs = [targets] if isinstance(targets, Job | int) else targets
    ids = {job.pk if isinstance(job, Job) else operator.index(job) for job in jobs}
    return sorted(job_id for job_id in ids if 0 < job_id < 2**63)


def _find(flow: Flow | int) -> Flow:
    flow_id = flow.pk if isinstance(flow, Flow) else flow
    if found := Flow.objects.filter(pk=flow_id).first():
        return found
    raise NotPossible(f"There is no flow {flow_id}.")
