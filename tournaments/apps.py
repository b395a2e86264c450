from importlib.util import find_spec

from django.apps import AppConfig
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import autodiscover_modules

from tournaments.conf import check_settings

LIBRARIES = ["charset_normalizer", "numpy", "polars", "rustworkx", "scipy"]

if missing := [name for name in LIBRARIES if find_spec(name) is None]:
    raise ImproperlyConfigured(
        f"tournaments needs {', '.join(missing)}: pip install 'django-waybill[tournaments]'"
    )


class TournamentsConfig(AppConfig):
    name = "tournaments"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from tournaments.judges import llm, markets  # noqa: F401 (they register themselves)

        autodiscover_modules("judges")
        checks.register(check_settings)
