"""Every on-call page, search and scrape, with 5 million jobs stored against 5,000."""

import logging
import time
from itertools import product

from django.contrib.auth import get_user_model
from django.db import connection
from django.test import Client, override_settings
from django.utils.http import urlencode

import jobs
from jobs import testing
from jobs.models import Attempt, Job
from jobs.operate import failures

from ..scenario import Bench, scenario
from ..workers import execute

SMALL, LARGE = 5_000, 5_000_000
TOKEN = "only for the benchmark"
REQUESTS = 3

# Of each 100 jobs one has failed, one is due and one is scheduled, so trouble grows with the rest.
JOBS = """
INSERT INTO jobs_job (handler, queue, arguments, key, state, attempts, error, due_at, finished_at)
SELECT 'oncall.bill', 'default', ('{"order_id": ' || n || '}')::jsonb,
       CASE WHEN n %% 100 = 3 THEN 'order-' || n ELSE '' END,
       CASE n %% 100 WHEN 0 THEN 'failed' WHEN 1 THEN 'pending' WHEN 2 THEN 'pending'
                     ELSE 'succeeded' END,
       (n %% 100 NOT IN (1, 2))::int,
       CASE WHEN n %% 100 = 0 THEN 'ValueError: declined' ELSE '' END,
       now() + (n %% 100 = 2)::int * interval '30 days',
       CASE WHEN n %% 100 NOT IN (1, 2) THEN now() END
FROM generate_series(%s::int, %s::int) AS n
"""
OUTBOX = """
INSERT INTO jobs_outbox (job_id, queue, "group", handler, rank, due_at, stage)
SELECT id, queue, '', handler, 0, due_at, (due_at <= now())::int FROM jobs_job
WHERE id > %s AND state = 'pending'
"""
ATTEMPTS = """
INSERT INTO jobs_attempt (job_id, handler, number, event, error, error_type, location, is_open)
SELECT id, handler, 1, 'error', error, 'builtins.ValueError', 'billing:' || id / 100 %% 5, true
FROM jobs_job WHERE id > %s AND state = 'failed'
"""


@jobs.handler(name="oncall.bill", max_attempts=1)
def bill(order_id: int) -> None:
    if order_id < 0:
        raise jobs.PermanentError("Declined.")


@scenario("oncall")
def oncall(bench: Bench) -> None:
    logging.disable(logging.ERROR)  # The failure and the 503s are on purpose.
    with jobs.flow("orders") as flow:
        children = bill.enqueue_many({"order_id": number} for number in range(-1, 20))
        bill.using(after=children).enqueue(order_id=0)
    testing.run_jobs("default", skip_delays=False)
    client = Client(headers={"host": "localhost", "authorization": f"Bearer {TOKEN}"})
    client.force_login(get_user_model().objects.create_superuser("bench"))

    # The two sizes stand side by side and take turns, so that a busy moment slows both.
    store(Job.objects.count(), SMALL)
    original, large = connection.settings_dict["NAME"], bench.size(LARGE)
    databases = {SMALL: f"{original}_small", large: original}
    execute(f"CREATE DATABASE {databases[SMALL]} TEMPLATE {original}")
    asked = {SMALL: requests(flow.pk, SMALL)}
    store(SMALL, large)
    asked[large] = requests(flow.pk, large)
    for name in asked[SMALL]:
        for _, size in product(bench.repeats, databases):
            use(databases[size])
            taken = milliseconds(client, *asked[size][name])
            bench.record(f"{name}, {size:,} jobs", taken, unit="ms")
        bench.compare(f"{name}, {large:,} jobs", work=f"{name}, {SMALL:,} jobs", must=1 / 3)
    execute(f"DROP DATABASE {databases[SMALL]} WITH (FORCE)")


def use(database: str) -> None:
    connection.close()
    connection.settings_dict["NAME"] = database


def store(stored: int, size: int) -> None:
    last = Job.objects.latest("pk").pk
    execute(JOBS, stored + 1, size)
    execute(OUTBOX, last)
    execute(ATTEMPTS, last)
    execute("VACUUM ANALYZE")
    execute("CHECKPOINT")


def requests(flow_id: int, size: int) -> dict[str, tuple[str, str]]:
    """Each address, and some text which proves that the answer is the right one."""
    failed = Attempt.objects.latest("pk").job_id
    cause = urlencode(failures.groups()[0].cause._asdict())
    listing, recent = "/admin/jobs/job/?", size - 4000
    return {
        "Overview": ("/admin/jobs/overview/", "gave up"),
        "Failures": ("/admin/jobs/failure/", "ValueError in oncall.bill"),
        "Failure group": (f"/admin/jobs/failure/group/?{cause}", "Retry all"),
        "Jobs": (listing, f"order_id={size}"),
        "Failed jobs": (f"{listing}status=failed", "declined"),
        "Due jobs": (f"{listing}status=due", f"order_id={size - 99}"),
        "Scheduled jobs": (f"{listing}status=scheduled", f"order_id={size - 98}"),
        "Search by id": (f"{listing}q=id:1", "order_id=-1"),
        "Search by key": (f"{listing}q=key:order-103", "order_id=103"),
        "Search by argument": (f"{listing}q=order_id:{recent}", f"order_id={recent}"),
        "Search for a word that is absent": (f"{listing}q=nowhere", "match"),
        "Search among the failed": (f"{listing}status=failed&q=nowhere", "match"),
        "Job": (f"/admin/jobs/job/{failed}/", "declined"),
        "Flows": ("/admin/jobs/flow/", "orders"),
        "Flow": (f"/admin/jobs/flow/{flow_id}/", "jobs-graph"),
        "Queues": ("/admin/jobs/queue/", "default"),
        "Queue": ("/admin/jobs/queue/default/", "the oldest for"),
        "Handlers": ("/admin/jobs/schedule/", "oncall.bill"),
        "Workers": ("/admin/jobs/worker/", "No worker"),
        "Activity": ("/admin/jobs/activity/", "Nobody"),
        "Health": ("/jobs/health", "no-worker"),
        "Metrics scrape": ("/jobs/metrics", "waybill_queue_jobs"),
    }


@override_settings(JOBS={"METRICS_TOKEN": TOKEN})
def milliseconds(client: Client, address: str, proof: str) -> float:
    """The best of a few requests through all of Django, after one that warms it up."""
    if proof not in client.get(address).text:
        raise RuntimeError(f"{address} does not show {proof!r}.")
    times = []
    for _ in range(REQUESTS):
        started = time.perf_counter()
        client.get(address)
        times.append(1000 * (time.perf_counter() - started))
    return min(times)
