from django.db import models


class Kind(models.TextChoices):
    APPLE = "apple", "App Store"
    GOOGLE = "google", "Google Play"
    STANDARD = "standard", "Standard Webhooks"
    STRIPE = "stripe", "Stripe"
    GITHUB = "github", "GitHub"
    APP_STORE_CONNECT = "app-store-connect", "App Store Connect"


STORES = (Kind.APPLE, Kind.GOOGLE)


class Environment(models.TextChoices):
    PRODUCTION = "Production"
    SANDBOX = "Sandbox"


class Origin(models.TextChoices):
    """How a fact reached us."""

    LIVE = "live", "Live delivery"
    HISTORY = "history", "Store's history"
    RECHECK = "recheck"
    CLAIM = "claim"
    IMPORT = "import"
    BACKFILL = "backfill"
    REPLAY = "replay"


REPAIRS = (Origin.HISTORY, Origin.RECHECK)
