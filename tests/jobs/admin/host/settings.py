from config.settings import MIDDLEWARE as USUAL
from config.settings import TEMPLATES  # noqa: F401
from tests.jobs.settings import *  # noqa: F403
from tests.jobs.settings import DATABASES

INSTALLED_APPS = [
    "django.contrib.admin.apps.SimpleAdminConfig",
    *(f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions", "messages")),
    *("django_rq", "jobs", __package__),
]
MIDDLEWARE = [
    *(name for name in USUAL if name.startswith("django.")),
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
]
DATABASES["default"] |= {"ATOMIC_REQUESTS": True, "NAME": f"{DATABASES['default']['NAME']}_host"}
AUTH_USER_MODEL = "host.Person"
MIGRATION_MODULES = dict.fromkeys(["admin", "auth", "contenttypes", "sessions", "django_rq"])
ROOT_URLCONF = f"{__package__}.urls"
ALLOWED_HOSTS = ["testserver"]
STATIC_URL = "static/"
TIME_ZONE = "Asia/Kathmandu"
LANGUAGE_CODE = "de"
USE_THOUSAND_SEPARATOR = True
