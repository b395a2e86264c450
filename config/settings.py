"""Settings of the Waybill project. They are safe with no environment; see docs/running.md."""

import logging
from typing import Any

from . import environment as env
from . import extras, local

env.load()

DEBUG = env.switch("DEBUG")
DEMO = env.switch("WAYBILL_DEMO")
SECRET_KEY = env.text("SECRET_KEY") or local.kept_secret("secret-key", size=50)

PUBLIC_HOSTS = env.text("ALLOWED_HOSTS").replace(",", " ").split()
ALLOWED_HOSTS = [*PUBLIC_HOSTS, "localhost", "127.0.0.1", "[::1]"]

# A site that others can reach is served over HTTPS only.
HTTPS = env.switch("HTTPS", default=bool(PUBLIC_HOSTS))
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = HTTPS
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = HTTPS
SECURE_HSTS_SECONDS = 30 * 24 * 60 * 60 if HTTPS else 0

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_rq",
    __package__,
    "jobs",
    *extras.available_apps(),
    *([f"{__package__}.demo"] if DEMO else []),
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    f"{__package__}.middleware.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

ROOT_URLCONF = f"{__package__}.urls"
WSGI_APPLICATION = f"{__package__}.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

database = env.database("DATABASE_URL")
database.setdefault("CONN_MAX_AGE", env.number("CONN_MAX_AGE", 600))
database["CONN_HEALTH_CHECKS"] = True
database["OPTIONS"].setdefault("connect_timeout", 10)
DATABASES = {"default": database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Without a URL it leads nowhere, rather than to somebody's server.
RQ_QUEUES: dict[str, Any] = {"default": {"URL": env.text("REDIS_URL", "unix:///dev/null")}}

LOG_LEVEL = env.log_level("LOG_LEVEL")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "default": {"()": "jobs.logs.JsonFormatter"}
        if env.switch("JSON_LOGS")
        else {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
    },
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": "default", "level": LOG_LEVEL},
    },
    # A job keeps its INFO records however quiet the console is.
    "root": {"handlers": ["console"], "level": min(LOG_LEVEL, logging.INFO)},
    "loggers": {
        "django": {"handlers": []},
        "httpx": {"level": "WARNING"},  # At INFO it logs whole URLs, which can hold credentials.
        "rq": {"level": "WARNING"},
    },
}

TIME_ZONE = env.time_zone("TIME_ZONE")

STATIC_URL = "static/"
WHITENOISE_USE_FINDERS = True

JOBS = {
    "SECRETS_DIR": env.text("SECRETS_DIR") or None,
    "METRICS_TOKEN": env.text("METRICS_TOKEN"),
    "HEARTBEAT_URL": env.text("HEARTBEAT_URL"),
    "TRACING": env.switch("TRACING"),
}
TOURNAMENTS = {
    name: env.text(f"TOURNAMENTS_{name}") or None
    for name in ("LLM_URL", "LLM_MODEL", "LLM_API_KEY", "LLM_RATE")
}
WEBHOOKS = env.json_object("WEBHOOKS")
RELEASES = env.json_object("RELEASES")
