"""Is anything wrong?"""

from dataclasses import dataclass

from django.http import HttpRequest

from jobs.admin.page import Page
from jobs.admin.pages import queues
from jobs.models import Activity, Job, Pause, Schedule, Worker
from jobs.operate import depths, failures, health
from jobs.operate.reasons import explain
from jobs.values import counted

MAX_PROBLEMS = 50


@dataclass(frozen=True)
class Finding:
    """A problem, with whatever its evidence and its remedy need."""

    problem: health.Problem
    groups: list[failures.Group]
    pause: Pause | None
    # Why the run that a late schedule waits for has not finished.
    stuck: tuple[int, str] | None


def show(request: HttpRequest) -> Page:
    statuses, groups = depths.queues(), failures.groups()
    problems = health.problems(statuses, groups)
    workers = list(Worker.objects.live())
    rows = queues.rows(statuses)
    tone, verdict = _verdict(problems, has_workers=bool(workers))
    runs = [slot for row in rows for slot in row.series]
    context = {
        "tone": tone,
        "verdict": verdict,
        "findings": _findings(problems[:MAX_PROBLEMS], groups),
        "more_problems": len(problems[MAX_PROBLEMS:]),
        "rows": [row for row in rows if not row.is_quiet],
        "quiet": [row.queue for row in rows if row.is_quiet],
        "due": sum(queue.due for queue in statuses),
        "scheduled": sum(queue.scheduled for queue in statuses),
        "running": sum(queue.running for queue in statuses),
        "is_redis_away": any(problem.kind == "redis-away" for problem in problems),
        "workers": len(workers),
        "heartbeat": Worker.objects.order_by("-seen_at").values_list("seen_at", flat=True).first(),
        "fine": sum(slot.fine for slot in runs),
        "errors": sum(slot.errors for slot in runs),
        "activity": Activity.objects.order_by("-pk")[:3],
    }
    return Page("overview", "Overview", context)


def _verdict(problems: list[health.Problem], *, has_workers: bool) -> tuple[str, str]:
    errors = sum(problem.severity == "error" for problem in problems)
    warnings = len(problems) - errors
    warned = counted(warnings, "warning")
    if errors:
        needs = "1 problem needs" if errors == 1 else f"{errors} problems need"
        return "bad", f"{needs} attention{f', and {warned}' if warnings else ''}"
    if not has_workers:
        return "warn", "No worker is running"
    return ("warn", f"Work is flowing, with {warned}") if warnings else ("good", "All is well")


def _findings(problems: list[health.Problem], groups: list[failures.Group]) -> list[Finding]:
    pauses = {pause.queue or pause.handler: pause for pause in Pause.objects.all()}
    late = [problem.subject for problem in problems if problem.kind == "schedule-overdue"]
    schedules = Schedule.objects.in_bulk(late)

    def finding(problem: health.Problem) -> Finding:
        schedule = schedules.get(problem.subject) if problem.kind == "schedule-overdue" else None
        handler = schedule.timetable.handler if schedule else problem.subject
        is_about_runs = schedule or problem.kind == "failing"
        stuck = Job.objects.filter(pk__in=schedule.job_ids if schedule else []).first()
        return Finding(
            problem,
            [group for group in groups if is_about_runs and group.cause.handler == handler],
            pauses.get(problem.subject) if problem.kind == "paused" else None,
            (stuck.pk, explain(stuck)) if stuck else None,
        )

    return list(map(finding, problems))
