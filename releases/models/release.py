from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from releases.models.app import App
from releases.states import (
    CLOSED,
    FOLLOWED,
    SENT_BACK,
    STOPPED,
    WITH_STORE,
    Action,
    Platform,
    State,
)


class ReleaseQuerySet(models.QuerySet["Release"]):
    def open(self) -> Self:
        return self.exclude(state__in=CLOSED)

    def current(self) -> Self:
        """Those that are open, and each app's latest."""
        latest = self.order_by("app_id", "-pk").distinct("app_id")
        return self.filter(~Q(state__in=CLOSED) | Q(pk__in=latest.values("pk")))

    def for_display(self) -> Self:
        related = self.select_related("app__rehearsal")
        submissions = models.Prefetch("submissions", Submission.objects.defer("text"))
        return related.prefetch_related(submissions).order_by("app__slug", "pk")


class Release(models.Model):
    """One version of one app, on its way through the stores."""

    app = models.ForeignKey(App, models.CASCADE, related_name="releases")
    version = models.CharField(max_length=50)
    state = models.CharField(max_length=20, choices=State, default=State.BUILDING)
    manual_release = models.BooleanField(default=False)
    phased_release = models.BooleanField(default=False)
    track = models.CharField(max_length=100)
    rollout_percent = models.FloatField(default=100)
    replace_rejected = models.BooleanField(default=False)
    flow_ids = models.JSONField(default=list)  # The first flow, and one for each later launch.
    created_at = models.DateTimeField(default=timezone.now)

    objects = ReleaseQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["app", "version"],
                condition=~Q(state__in=sorted(state.value for state in CLOSED)),
                name="releases_one_open_release_per_version",
            )
        ]

    def __str__(self) -> str:
        return f"{self.app} {self.version}"


class SubmissionQuerySet(models.QuerySet["Submission"]):
    def with_app(self) -> Self:
        return self.select_related("release__app__rehearsal")

    def stalled(self) -> Self:
        """Those that wait for a promote which the other platform's failure holds up."""
        stopped = Submission.objects.filter(flow_id=OuterRef("flow_id"), state__in=STOPPED)
        return self.filter(Exists(stopped), state=State.BUILDING)

    def followed(self) -> Self:
        """Those about which a store may have news: it holds a build, and no job has them."""
        return self.filter(state__in=FOLLOWED).exclude(store_builds=[])


class Submission(models.Model):
    """A release in one store. `releases.lifecycle` makes every change of state."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="submissions")
    platform = models.CharField(max_length=10, choices=Platform)
    state = models.CharField(max_length=20, choices=State, default=State.BUILDING)
    note = models.TextField(blank=True)  # What it is doing or waiting for.
    attention = models.TextField(blank=True)  # What a person has to do.

    # What is sent.
    build_number = models.CharField(max_length=40)
    text = models.JSONField(default=dict)
    artifact = models.CharField(max_length=500, blank=True)  # A name in the artifact storage.
    artifact_sha256 = models.CharField(max_length=64, blank=True)
    artifact_size = models.PositiveBigIntegerField(default=0)

    # How far the sending has come. Jobs of any other flow are obsolete.
    flow_id = models.BigIntegerField(null=True)
    stopped_by = models.BigIntegerField(null=True)  # The job whose retry takes it up again.
    promoted_at = models.DateTimeField(null=True)
    sent_at = models.DateTimeField(null=True)  # From here on the store may have it.
    is_acknowledged = models.BooleanField(default=False)  # A rejection is now about this try.
    resends = models.PositiveSmallIntegerField(default=0)

    # What the store said.
    store_version_id = models.CharField(max_length=100, blank=True)
    store_build_id = models.CharField(max_length=100, blank=True)  # Set once it is surely ours.
    store_builds = models.JSONField(default=list)  # The numbers of all it ever had; never reset.
    store_submission_id = models.CharField(max_length=100, blank=True)
    store_state = models.TextField(blank=True)
    percent = models.FloatField(null=True)
    confirmed_at = models.DateTimeField(null=True)  # When the store last agreed with `state`.
    doubts = models.PositiveIntegerField(default=0)  # Readings in a row that did not.
    read_error = models.TextField(blank=True)
    next_read_at = models.DateTimeField(null=True, db_index=True)

    # What a person last asked of the store, until a reading shows it done.
    wanted_action = models.CharField(max_length=10, choices=Action, blank=True)
    wanted_percent = models.FloatField(null=True)
    wanted_error = models.TextField(blank=True)

    objects = SubmissionQuerySet.as_manager()

    class Meta:
        ordering = ["release_id", "-platform"]
        constraints = [
            models.UniqueConstraint(
                fields=["release", "platform"], name="releases_one_submission_per_platform"
            )
        ]

    def __str__(self) -> str:
        return f"{self.release} for {self.get_platform_display()}"

    def rivals(self) -> SubmissionQuerySet:
        """The app's submissions for the same place: Apple's unreleased version, or one track."""
        same = Submission.objects.filter(release__app=self.release.app_id, platform=self.platform)
        return same if self.is_ios else same.filter(release__track=self.release.track)

    def successor(self) -> "Submission | None":
        """A later version that the store has confirmed in that place."""
        return self.rivals().filter(pk__gt=self.pk, state__in=WITH_STORE | SENT_BACK).first()

    @property
    def app(self) -> App:
        return self.release.app

    @property
    def is_ios(self) -> bool:
        return self.platform == Platform.IOS

    @property
    def store(self) -> str:
        return Platform(self.platform).store

    @property
    def needs(self) -> str:
        """Everything that a person should act on."""
        return " ".join(filter(None, [self.attention, self.wanted_error, self.read_error]))

    @property
    def remark(self) -> str:
        """The one thing most worth saying beside its state."""
        asked = self.wanted_action and f"Asked to {self.wanted_action}; not yet confirmed."
        return self.needs or asked or self.note


class Event(models.Model):
    """One line of a release's history."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="events")
    platform = models.CharField(max_length=10, choices=Platform, blank=True)
    state = models.CharField(max_length=20, choices=State, blank=True)  # Set if it changed.
    message = models.TextField()
    by = models.CharField(max_length=150, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.message


class Fleet(Release):
    """Only there to give the fleet's page a line in admin's index."""

    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name_plural = "fleet"
