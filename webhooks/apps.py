from importlib.util import find_spec

from django.apps import AppConfig
from django.core import checks
from django.core.exceptions import ImproperlyConfigured

from webhooks.conf import check_settings

_NEEDED = ("appstoreserverlibrary", "charset_normalizer", "cryptography", "jwt", "orjson")

if missing := [name for name in _NEEDED if find_spec(name) is None]:
    raise ImproperlyConfigured(
        f"webhooks needs {', '.join(missing)}: pip install 'django-waybill[webhooks]'"
    )


class WebhooksConfig(AppConfig):
    name = "webhooks"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        checks.register(check_settings)
