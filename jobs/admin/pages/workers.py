"""Who is alive, and running what?"""

from collections import Counter, defaultdict

from django.http import HttpRequest

from jobs.admin.page import Page
from jobs.models import Job, Lease, Worker

MAX_SILENT = 20
JOBS_PER_WORKER = 4


def index(request: HttpRequest) -> Page:
    live = list(Worker.objects.live().order_by("host", "started_at"))
    gone = Worker.objects.exclude(name__in=[worker.name for worker in live])
    held: dict[str, list[int]] = defaultdict(list)
    for name, job_ids in Lease.objects.order_by("claimed_at").values_list("worker", "job_ids"):
        held[name] += job_ids[:1]
    shown = [job_id for job_ids in held.values() for job_id in job_ids[:JOBS_PER_WORKER]]
    handlers = dict(Job.objects.filter(pk__in=shown).values_list("pk", "handler"))
    builds = Counter(map(_build, live))
    rows = [
        {
            "worker": worker,
            "is_live": worker in live,
            "differs": worker in live and _build(worker) != builds.most_common(1)[0][0],
            "jobs": [(pk, handlers.get(pk, "")) for pk in held[worker.name][:JOBS_PER_WORKER]],
            "more": len(held[worker.name][JOBS_PER_WORKER:]),
        }
        for worker in [*live, *gone.order_by("-seen_at")[:MAX_SILENT]]
    ]
    return Page("workers", "Workers", {"rows": rows, "live": len(live), "differ": len(builds) > 1})


def _build(worker: Worker) -> tuple[str, str]:
    return worker.version, worker.fingerprint
