"""Tasks of `django.tasks`, which are enqueued one at a time."""

from functools import partial
from importlib import import_module

import django
from django.db import transaction

from ..growth import at_two_sizes
from ..scenario import Bench, scenario
from ..systems import waybill
from ..workload import tally

framework = import_module("django.tasks" if django.VERSION >= (6, 0) else "django_tasks")


@framework.task  # type: ignore[untyped-decorator]
def empty_task(number: int) -> None:
    tally.count()


@transaction.atomic
def enqueue(count: int) -> None:
    for number in range(count):
        empty_task.enqueue(number)


@scenario("tasks", only_jobs=True)
def tasks(bench: Bench) -> None:
    with waybill(bench).workers() as workers:
        at_two_sizes(bench, "django.tasks", 4_000, partial(workers.drain_many, enqueue))
