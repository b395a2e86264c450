"""Settings of the Waybill project. They are safe with no environment; see docs/running.md."""

import os

import environ

from . import extras, local

env = environ.Env()
if local.CHECKOUT and (local.CHECKOUT / ".env").exists():
    env.read_env(local.CHECKOUT / ".env")
for name, value in local.shared_environment().items():
    os.environ.setdefault(name, value)

DEBUG = env.bool("DEBUG", default=False)
DEMO = env.bool("WAYBILL_DEMO", default=False)
SECRET_KEY = env.str("SECRET_KEY", default="") or local.kept_secret("secret-key", size=50)

PUBLIC_HOSTS = [host.strip() for host in env.list("ALLOWED_HOSTS", default=[])]
ALLOWED_HOSTS = [*PUBLIC_HOSTS, "localhost", "127.0.0.1", "[::1]"]

# A site that others can reach is served over HTTPS only.
HTTPS = env.bool("HTTPS", default=bool(PUBLIC_HOSTS))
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

# With no URL and no `up`, point at nothing rather than at a server that may be somebody else's.
database = env.db("DATABASE_URL", default="postgres:///waybill?host=/dev/null")
database.setdefault("CONN_MAX_AGE", env.int("CONN_MAX_AGE", default=600))
database["CONN_HEALTH_CHECKS"] = True
database.setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
database["HOST"] = database["OPTIONS"].pop("host", database["HOST"])  # `dbshell` reads only HOST.
database["PORT"] = database["OPTIONS"].pop("port", database["PORT"])
DATABASES = {"default": database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

RQ_QUEUES = {"default": {"URL": env.str("REDIS_URL", default="unix:///dev/null")}}

LOG_LEVEL = env.str("LOG_LEVEL", default="INFO").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "default": {"()": "jobs.logs.JsonFormatter"}
        if env.bool("JSON_LOGS", default=False)
        else {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
    },
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": "default", "level": LOG_LEVEL},
    },
    # A job keeps its INFO records however quiet the console is.
    "root": {"handlers": ["console"], "level": "DEBUG" if LOG_LEVEL == "DEBUG" else "INFO"},
    "loggers": {
        "django": {"handlers": []},
        "httpx": {"level": "WARNING"},  # At INFO it logs whole URLs, which can hold credentials.
        "rq": {"level": "WARNING"},
    },
}

TIME_ZONE = env.str("TIME_ZONE", default="UTC")

STATIC_URL = "static/"
WHITENOISE_USE_FINDERS = True

JOBS = {
    "SECRETS_DIR": env.str("SECRETS_DIR", default=None),
    "METRICS_TOKEN": env.str("METRICS_TOKEN", default=""),
    "HEARTBEAT_URL": env.str("HEARTBEAT_URL", default=""),
    "TRACING": env.bool("TRACING", default=False),
}

TOURNAMENTS = {
    name: env.str(f"TOURNAMENTS_{name}", default=None)
    for name in ("LLM_URL", "LLM_MODEL", "LLM_API_KEY", "LLM_RATE")
}

WEBHOOKS = env.json("WEBHOOKS", default={})

RELEASES = env.json("RELEASES", default={})
