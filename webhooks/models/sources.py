from datetime import datetime
from typing import Self

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.urls import NoReverseMatch, reverse
from django.utils import timezone

from jobs.secrets import validate_name
from webhooks.conf import conf
from webhooks.models.choices import STORES, Environment, Kind, Origin

_REQUIRED: dict[str, tuple[str, ...]] = {
    Kind.APPLE: ("bundle_id",),
    Kind.GOOGLE: ("bundle_id", "push_account", "push_audience"),
}
_OF_STORES = ("bundle_id", "credentials", "sandbox_grants_access")
# What each kind of source has, besides a slug and a name. Any other has only its signing secrets.
_FIELDS_BY_KIND: dict[str, tuple[str, ...]] = {
    Kind.APPLE: (*_OF_STORES, "app_id", "issuer_id", "key_id", "forward_to"),
    Kind.GOOGLE: (*_OF_STORES, "push_account", "push_audience"),
    Kind.APP_STORE_CONNECT: ("signing_secrets", "bundle_id", "app_id"),
}
_OF_ANY_KIND = dict.fromkeys(name for names in _FIELDS_BY_KIND.values() for name in names)
_APPLE_KEY = ("credentials", "issuer_id", "key_id")


def validate_secret_names(names: str) -> None:
    for name in names.split():
        validate_name(name)
        if name.startswith("whsec_"):
            raise ValidationError("This looks like a secret. Give the secret's name instead.")


class SourceQuerySet(models.QuerySet["Source"]):
    def reconcilable(self) -> Self:
        """The sources whose store may be called."""
        sources = self.filter(kind__in=STORES, is_active=True).exclude(credentials="")
        return sources if conf().STAND_IN_URL else sources.filter(uses_stand_in=False)

    def with_last_received(self) -> Self:
        from webhooks.models.notifications import Notification

        live = Notification.objects.filter(source=models.OuterRef("pk"), origin=Origin.LIVE)
        latest = live.order_by("-received_at").values("received_at")[:1]
        return self.annotate(last_received_at=models.Subquery(latest))


class Source(models.Model):
    """One sender for one app, with its own URL."""

    slug = models.SlugField(max_length=100, unique=True, help_text="The last part of its URL.")
    name = models.CharField(max_length=200, blank=True)
    kind = models.CharField(max_length=20, choices=Kind)
    is_active = models.BooleanField(
        "active", default=True, help_text="An inactive source answers 404 and is not reconciled."
    )
    bundle_id = models.CharField(
        "bundle id or package",
        max_length=255,
        blank=True,
        validators=[
            RegexValidator(r"^[A-Za-z0-9][A-Za-z0-9._-]*\Z", "Write it like com.acme.app.")
        ],
    )
    app_id = models.PositiveBigIntegerField(
        null=True, blank=True, help_text="The app's Apple ID. If given, production must match it."
    )
    credentials = models.CharField(
        max_length=100,
        blank=True,
        validators=[validate_name],
        help_text="Names the secret that holds the .p8 or JSON key.",
    )
    issuer_id = models.CharField(max_length=100, blank=True)
    key_id = models.CharField(max_length=100, blank=True)
    push_account = models.EmailField(
        blank=True, help_text="The service account that Pub/Sub pushes as."
    )
    push_audience = models.CharField(
        max_length=500, blank=True, help_text="The token's audience, usually the push URL."
    )
    signing_secrets = models.CharField(
        max_length=500,
        blank=True,
        validators=[validate_secret_names],
        help_text="Secret names, with spaces between. List two to rotate.",
    )
    forward_to = models.CharField(
        max_length=100, blank=True, help_text='A name in WEBHOOKS["FORWARD_URLS"].'
    )
    sandbox_grants_access = models.BooleanField(
        default=False, help_text="App Review, TestFlight and licence testers buy in the sandbox."
    )
    # Whoever can set these two can forge purchases, so forms cannot.
    root_certificate = models.TextField(blank=True, editable=False)
    uses_stand_in = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    last_received_at: datetime | None  # After with_last_received().

    objects = SourceQuerySet.as_manager()

    class Meta:
        ordering = ("slug",)
        constraints = (
            models.CheckConstraint(
                condition=models.Q(root_certificate="") | models.Q(uses_stand_in=True),
                name="webhooks_own_root_never_calls_apple",
            ),
        )

    def __str__(self) -> str:
        return self.slug

    def clean(self) -> None:
        required = _REQUIRED.get(self.kind, ("signing_secrets",))
        if self.kind == Kind.APPLE and any(getattr(self, name) for name in _APPLE_KEY):
            required += _APPLE_KEY
        problems = [
            f"This source needs its {name.replace('_', ' ')}."
            for name in required
            if not getattr(self, name).strip()
        ]
        problems += [
            f"A source for {self.get_kind_display()} takes no {name.replace('_', ' ')}."
            for name in _OF_ANY_KIND
            if getattr(self, name) and name not in self.own_fields
        ]
        if self.forward_to and self.forward_to not in conf().FORWARD_URLS:
            problems.append('To forward, give a name that is in WEBHOOKS["FORWARD_URLS"].')
        if problems:
            raise ValidationError(problems)

    @property
    def own_fields(self) -> tuple[str, ...]:
        return _FIELDS_BY_KIND.get(self.kind, ("signing_secrets",))

    @property
    def is_store(self) -> bool:
        return self.kind in STORES

    @property
    def environments(self) -> list[str]:
        """The environments that have an API of their own. Google's serves test purchases too."""
        return list(Environment.values) if self.kind == Kind.APPLE else [Environment.PRODUCTION]

    @property
    def path(self) -> str:
        """Where it receives. Empty if the project does not include `webhooks.urls`."""
        try:
            return reverse("webhooks:receive", args=[self.slug])
        except NoReverseMatch:
            return ""
