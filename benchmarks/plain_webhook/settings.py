from benchmarks.settings import *  # noqa: F403

ROOT_URLCONF = "benchmarks.plain_webhook.urls"
