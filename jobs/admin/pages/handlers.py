"""Is the work really happening?"""

from django.db.models import Max
from django.http import HttpRequest
from django.utils import timezone

from jobs.admin.page import Page, chosen_period
from jobs.declare import registry
from jobs.models import Pause, Rollup, Schedule
from jobs.operate import health
from jobs.operate.runs import Runs


def index(request: HttpRequest) -> Page:
    period, switch = chosen_period(request, slots=30)
    totals, series = period.totals("handler"), period.series("handler")
    all_time = Rollup.objects.filter(minute=Rollup.ALL_TIME).values_list("handler")
    successes = dict(all_time.annotate(Max("succeeded_at")))
    pauses = {pause.handler: pause for pause in Pause.objects.filter(queue="")}
    names = {*(handler.name for handler in registry.handlers.values()), *totals, *pauses}
    handlers = [
        {
            "name": name,
            "queue": name in registry.handlers and registry.handlers[name].options.queue,
            "runs": totals.get(name, Runs()),
            "series": series.get(name) or period.blank(),
            "succeeded_at": successes.get(name),
            "pause": pauses.get(name),
        }
        for name in sorted(names, key=lambda name: (name not in totals, name))
    ]
    now = timezone.now()
    schedules = [
        (schedule, health.overdue_since(schedule, now))
        for schedule in Schedule.objects.filter(is_retired=False).order_by("name")
    ]
    context = {"handlers": handlers, "schedules": schedules, **switch}
    return Page("handlers", "Handlers and schedules", context)
