"""Importing any of the Python peers sets up the smallest Django project that can insert a row."""

import os

import django
import environ
from django.conf import settings

DATABASE_URL = os.environ["DATABASE_URL"]
REDIS_URL = os.environ["REDIS_URL"]

settings.configure(
    SECRET_KEY="only for benchmarks",
    INSTALLED_APPS=["benchmarks.workload", *os.environ.get("BENCH_APPS", "").split()],
    DATABASES={"default": environ.Env.db_url_config(DATABASE_URL) | {"CONN_MAX_AGE": None}},
    DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
    RQ_QUEUES={"default": {"URL": REDIS_URL}},
)
django.setup()
