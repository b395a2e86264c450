from importlib.util import find_spec

from django.apps import AppConfig
from django.core import checks
from django.core.exceptions import ImproperlyConfigured

# A package comes before its submodule, which cannot be looked for without it.
for module in ("charset_normalizer", "cryptography", "jwt", "google", "google.auth"):
    if find_spec(module) is None:
        raise ImproperlyConfigured(
            f"releases needs {module}: pip install 'django-waybill[releases]'"
        )


class ReleasesConfig(AppConfig):
    name = "releases"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from releases.checks import check_settings

        checks.register(check_settings)
