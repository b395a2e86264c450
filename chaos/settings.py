"""Settings of the harness's workers and producers. The rig varies them through the environment."""

import json
import os
import time

import environ

env = environ.Env()

SECRET_KEY = "only for the fault harness"
INSTALLED_APPS = ["django_rq", "jobs", "chaos.load"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"

DATABASES = {"default": env.db("DATABASE_URL")}
RQ_QUEUES = {"default": json.loads(os.environ["CHAOS_REDIS"])}
JOBS = json.loads(os.environ.get("CHAOS_JOBS", "{}"))

if env.bool("CHAOS_APPS", default=False):
    INSTALLED_APPS += ["django.contrib.auth", "django.contrib.contenttypes"]
    INSTALLED_APPS += ["webhooks", "releases", "tournaments"]
    ROOT_URLCONF = "chaos.urls"
    ALLOWED_HOSTS = ["127.0.0.1"]
    TOURNAMENTS = {
        "LLM_URL": env.str("CHAOS_MODEL_URL", default=None),
        "LLM_MODEL": "stand-in",
        "LLM_RATE": "3/s",
    }

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(process)d %(levelname)s %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
}

if skew := env.float("CHAOS_SKEW", default=0):
    import time_machine

    time_machine.travel(time.time() + skew).start()
