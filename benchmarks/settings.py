"""Waybill's defaults: the whole project, or with BENCH_ONLY_JOBS the smallest host of `jobs`."""

import os

from config.settings import *  # noqa: F403
from config.settings import INSTALLED_APPS

if os.environ.get("BENCH_ONLY_JOBS"):
    INSTALLED_APPS = ["django_rq", "jobs"]
    MIDDLEWARE = []
    ROOT_URLCONF = ""

INSTALLED_APPS = [*INSTALLED_APPS, "benchmarks.workload"]
TASKS = {"default": {"BACKEND": "jobs.backends.TaskBackend"}}
