"""Where is this job?"""

from collections import Counter

from django.http import HttpRequest

from jobs.admin.actions import on_jobs_with
from jobs.admin.page import Page, as_id, text
from jobs.admin.query import BadQuery
from jobs.admin.rows import listed
from jobs.admin.search import STATUSES, Found, Search
from jobs.declare import registry
from jobs.operate import report

CAP = 5000


def index(request: HttpRequest) -> Page:
    search, found, complaint = Search(), Found([], None), ""
    before = as_id(text(request, "before"))
    is_deep = "deep" in request.GET
    try:
        search = Search.of(request)
        found = search.page(before, is_deep=is_deep)
    except BadQuery as error:
        complaint = str(error)
    is_filtered = bool(search.handler or search.queue or search.flow or search.words)
    counts = {} if is_filtered else _counts()
    context = {
        "search": search,
        "found": found,
        "rows": listed(found.jobs),
        "complaint": complaint,
        "is_filtered": is_filtered,
        "is_first_page": not before,
        "statuses": [(status, counts.get(status)) for status in STATUSES],
        "cap": CAP,
        "actions": on_jobs_with(search.status, request),
        "handlers": sorted({*registry.handlers, search.handler} - {""}),
        "queues": sorted({*registry.queue_names(), search.queue} - {""}),
        "refresh": 0 if is_deep else 5,
    }
    return Page("jobs", "Jobs", context, status=400 if complaint else 200)


def _counts() -> dict[str, int]:
    counts = Counter(report.state_counts(CAP))
    for queue in report.queues(CAP):
        counts.update(due=queue.due, scheduled=queue.scheduled, running=queue.running)
    return counts
