"""Atomic jobs that all want the same few rows."""

from functools import partial

from django.db import transaction
from django.db.models import F, Sum

import jobs

from ..scenario import Bench, scenario
from ..systems import waybill
from ..workload import tally
from ..workload.models import Row

WORK = "Atomic jobs that update one of three rows"


@jobs.handler(atomic=True)
def add_one(pk: int) -> None:
    Row.objects.filter(pk=pk).update(number=F("number") + 1)
    transaction.on_commit(tally.count)  # A job that met a lock is rolled back and run again.


@scenario("hot-rows", only_jobs=True)
def hot_rows(bench: Bench) -> None:
    count = bench.size(2_000)
    rows = Row.objects.bulk_create(Row(number=0) for _ in range(3))
    fill = partial(add_one.enqueue_many, [{"pk": rows[n % 3].pk} for n in range(count)])
    with waybill(bench).workers() as workers:
        for _ in bench.repeats:
            bench.record(WORK, count / workers.drain(fill, count), unit="jobs/s")
    if Row.objects.aggregate(total=Sum("number"))["total"] != count * len(bench.repeats):
        raise RuntimeError("The counters do not add up to the number of jobs.")
