"""A host with nothing but what `jobs` asks for."""

import os

import environ

SECRET_KEY = "only for tests"
INSTALLED_APPS = ["django_rq", "jobs", "tests.jobs.shop"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {"default": environ.Env.db_url_config(os.environ["DATABASE_URL"])}
RQ_QUEUES = {name: {"URL": os.environ["REDIS_URL"]} for name in ("default", "shop")}
