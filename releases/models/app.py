from pathlib import Path
from typing import Self

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone

from jobs import secrets
from releases import conf
from releases.states import Platform

REHEARSAL_PACE = 0.005  # A rehearsal waits this share of the time that a real release does.


class Rehearsal(models.Model):
    """A running stand-in for both stores. Its apps can reach that stand-in and nothing else."""

    FOLDER_PREFIX = "rehearsal-"

    name = models.CharField(max_length=50)
    port = models.PositiveIntegerField()  # On loopback; no row holds a host.
    folder = models.CharField(max_length=1000)  # Throwaway keys, metadata and artifacts.
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def is_over(self) -> bool:
        return self.expires_at <= timezone.now()


class AppQuerySet(models.QuerySet["App"]):
    def real(self) -> Self:
        return self.filter(rehearsal=None)


class App(models.Model):
    """One brand, in one store or both."""

    slug = models.CharField(
        max_length=100,
        validators=[
            RegexValidator(
                r"^[A-Za-z0-9][A-Za-z0-9_-]*\Z",
                "Use letters, digits, dashes and underscores, starting with a letter or digit.",
            )
        ],
    )
    name = models.CharField(max_length=200, blank=True)
    is_active = models.BooleanField("active", default=True, help_text="Part of “start --all”.")
    last_build_number = models.PositiveBigIntegerField(
        default=0, help_text="The highest that either store has seen. A release takes the next."
    )
    metadata_dir = models.CharField(
        "metadata folder",
        max_length=500,
        blank=True,
        help_text="fastlane's metadata folder, under RELEASES[“ROOT”]. Empty leaves text alone.",
    )

    bundle_id = models.CharField(
        "bundle ID",
        max_length=155,
        blank=True,
        validators=[RegexValidator(r"^[A-Za-z0-9][A-Za-z0-9.-]*\Z", "This is not a bundle ID.")],
        help_text="Empty for an app that is not on iOS.",
    )
    apple_app_id = models.CharField(max_length=50, blank=True, editable=False)  # Read from Apple.
    asc_issuer_id = models.CharField(
        "issuer ID", max_length=50, blank=True, help_text="Empty for an individual key."
    )
    asc_key_id = models.CharField("key ID", max_length=50, blank=True)
    asc_key = models.CharField(
        "key",
        max_length=100,
        blank=True,
        validators=[secrets.validate_name],
        help_text="The name of the secret that holds the App Store Connect .p8 key.",
    )
    uses_non_exempt_encryption = models.BooleanField(
        null=True,
        blank=True,
        help_text="A legal statement, so it has no default. Not needed if Info.plist makes it.",
    )
    ios_build = models.CharField(
        "build", max_length=100, default="ios", help_text="A name in RELEASES[“BUILDS”]."
    )
    manual_release = models.BooleanField(
        default=False, help_text="Hold an approved version until a person releases it."
    )
    phased_release = models.BooleanField(default=False, help_text="Apple's seven-day rollout.")

    package_name = models.CharField(
        max_length=255,
        blank=True,
        validators=[
            RegexValidator(r"(?a)^[A-Za-z]\w*(\.[A-Za-z]\w*)+\Z", "This is not a package name.")
        ],
        help_text="Empty for an app that is not on Android.",
    )
    play_credentials = models.CharField(
        "credentials",
        max_length=100,
        blank=True,
        validators=[secrets.validate_name],
        help_text="The name of the secret that holds the service account's JSON key.",
    )
    android_build = models.CharField(
        "build", max_length=100, default="android", help_text="A name in RELEASES[“BUILDS”]."
    )
    android_metadata_dir = models.CharField(
        "metadata folder",
        max_length=500,
        blank=True,
        help_text="Only if it is not the “android” folder of the app's metadata folder.",
    )
    track = models.CharField(
        max_length=100,
        default="production",
        validators=[RegexValidator(r"^\w[\w :.-]*\Z", "This is not the name of a track.")],
    )
    rollout_percent = models.FloatField(
        default=100,
        validators=[MinValueValidator(0.01), MaxValueValidator(100)],
        help_text="The share of users that a release reaches at first.",
    )

    rehearsal = models.ForeignKey(
        Rehearsal, models.CASCADE, null=True, editable=False, related_name="apps"
    )

    objects = AppQuerySet.as_manager()

    class Meta:
        ordering = ["slug"]
        constraints = [
            # Two rows for one app would write over each other in the store.
            *(
                models.UniqueConstraint(
                    fields=[field],
                    condition=Q(rehearsal=None) & ~Q(**{field: ""}),
                    name=f"releases_one_app_per_{field}",
                )
                for field in ("slug", "bundle_id", "package_name")
            ),
        ]

    def __str__(self) -> str:
        return f"{self.slug} ({self.rehearsal})" if self.rehearsal_id else self.slug

    def clean(self) -> None:
        if not self.platforms:
            raise ValidationError("Give a bundle ID, a package name or both.")
        others = App.objects.filter(rehearsal=self.rehearsal_id).exclude(pk=self.pk)
        for field in ("slug", "bundle_id", "package_name"):
            value = getattr(self, field)
            if value and (other := others.filter(**{field: value}).first()):
                raise ValidationError({field: f"{value} already belongs to {other}."})
        # An open release would otherwise go on against another app in the store.
        if self.pk and (release := self.releases.open().first()):
            saved = App.objects.get(pk=self.pk)
            for field in ("bundle_id", "package_name"):
                if getattr(saved, field) not in ("", getattr(self, field)):
                    why = f"It cannot change while {release.version} is open. Cancel that first."
                    raise ValidationError({field: why})

    @property
    def platforms(self) -> list[Platform]:
        return [platform for platform in Platform if self.identifier(platform)]

    def identifier(self, platform: Platform) -> str:
        return self.bundle_id if platform == Platform.IOS else self.package_name

    @property
    def root(self) -> Path:
        """The folder outside which nothing is read for this app."""
        return Path(self.rehearsal.folder) if self.rehearsal else conf.current().root_path

    @property
    def pace(self) -> float:
        return REHEARSAL_PACE if self.rehearsal_id else 1
