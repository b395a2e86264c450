"""A host with nothing but what `jobs` asks for."""

import os

import environ
from psycopg import IsolationLevel

SECRET_KEY = "only for tests"
INSTALLED_APPS = ["django_rq", "jobs", "tests.jobs.shop"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {"default": environ.Env.db_url_config(os.environ.get("DATABASE_URL", "postgres:"))}
RQ_QUEUES = {name: {"URL": os.environ.get("REDIS_URL")} for name in ("default", "shop")}
TASKS = {
    "default": {
        "BACKEND": "jobs.backends.TaskBackend",
        "QUEUES": ["default", "shop", "only-for-tasks"],
        "OPTIONS": {"max_attempts": 3},
    }
}

# A host that has changed what it could.
if os.environ.get("SHOP_UNUSUAL"):
    DATABASES["default"]["OPTIONS"] = DATABASES["default"].get("OPTIONS", {}) | {
        "pool": {"max_size": 4},
        "server_side_binding": True,
        "isolation_level": IsolationLevel.REPEATABLE_READ,
    }
    TIME_ZONE = "Pacific/Chatham"
