"""What the `jobs` command prints."""

import json
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from jobs import cli
from jobs.declare.queues import LIMITS
from jobs.models import Job, Step
from jobs.operate.reasons import explain
from jobs.operate.report import CAP
from jobs.redaction import mask_arguments
from jobs.states import FAULTS
from jobs.values import in_words

_JOB_FIELDS = (
    "id handler queue state key group priority flow_id attempts created_at due_at finished_at"
    " progress did_nothing error"
)


def status(document: dict[str, Any]) -> str:
    queues = cli.table(
        ["queue", "due", "oldest", "running", "scheduled", "workers", "limits"],
        [
            [
                queue["name"] + (" (paused)" if queue["paused"] else ""),
                queue["due"],
                (age := queue["oldest_due_seconds"]) and in_words(timedelta(seconds=age)),
                queue["running"],
                queue["scheduled"],
                queue["workers"],
                limits(queue),
            ]
            for queue in document["queues"]
        ],
    )
    parts = [queues, ", ".join(f"{n:,} {state}" for state, n in document["jobs"].items()) + "."]
    counts = [n for queue in document["queues"] for n in (queue["due"], queue["scheduled"])]
    if CAP in [*counts, *document["jobs"].values()]:
        parts[-1] += f" Counting stops at {CAP:,}."
    if paused := document["paused_handlers"]:
        parts.append(f"Paused handlers: {', '.join(paused)}.")
    if schedules := document["schedules"]:
        rows = [
            [one["name"], one["when"], _moment(one["next_at"]), _moment(one["succeeded_at"])]
            for one in schedules
        ]
        parts.append(cli.table(["schedule", "when", "next", "last success"], rows))
    return cli.printable("\n\n".join(parts))


def limits(policy: dict[str, Any]) -> str:
    parts = [f"{name.replace('_', ' ')} {policy[name]}" for name in LIMITS if policy[name]]
    return ", ".join(parts + ["ordered"] * policy["ordered"])


def job_document(job: Job) -> dict[str, Any]:
    steps = Step.objects.filter(job_id=job.pk).order_by("finished_at")
    return {
        **{name: getattr(job, name) for name in _JOB_FIELDS.split()},
        "arguments": mask_arguments(job.arguments),
        "result": mask_arguments(job.result),
        "reason": explain(job),
        "steps": list(steps.values_list("name", flat=True)),
        "history": list(
            job.history().values("number", "event", "created_at", "by", "error", "traceback")
        ),
        "log": job.log_lines(),
    }


def job(document: dict[str, Any]) -> str:
    lines = ["Job {id}: {handler} in {queue}, {state}".format(**document), document["reason"], ""]
    for name in ("arguments", "key", "group", "priority", "flow_id", "progress", "steps", "result"):
        if (value := document[name]) or (name == "result" and value is not None):
            shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            lines.append(f"{name:<10} {shown}")
    moments = {name: _moment(document[f"{name}_at"]) for name in ("created", "finished")}
    lines += [f"{name:<10} {moment}" for name, moment in moments.items() if moment]
    for event in document["history"]:
        what = f"attempt {event['number']}: {event['event']}"
        by = f", by {event['by']}" if event["by"] and event["event"] not in FAULTS else ""
        lines += ["", f"{_moment(event['created_at'])}  {what}{by}"]
        lines += filter(None, [event["traceback"].rstrip() or event["error"]])
    if document["log"]:
        lines += ["", "Log (UTC):", *document["log"]]
    return cli.printable("\n".join(lines))


def _moment(moment: datetime | None) -> str | None:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}" if moment else None
