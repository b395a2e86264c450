"""The common work as Waybill's handlers, and the handlers of the scenario being run."""

import os
from importlib import import_module

import jobs

from . import tasks

empty = jobs.handler(name="empty")(tasks.empty)
row = jobs.handler(name="row", atomic=True)(tasks.row)
ping = jobs.handler(name="ping")(tasks.ping)

if module := os.environ.get("BENCH_MODULE"):
    import_module(module)
