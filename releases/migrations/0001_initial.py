# ruff: noqa: E501

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import jobs.secrets


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Rehearsal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=50)),
                ("port", models.PositiveIntegerField()),
                ("folder", models.CharField(max_length=1000)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="App",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "slug",
                    models.CharField(
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[A-Za-z0-9][A-Za-z0-9_-]*\\Z",
                                "Use letters, digits, dashes and underscores, starting with a letter or digit.",
                            )
                        ],
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=200)),
                (
                    "is_active",
                    models.BooleanField(
                        default=True, help_text="Part of “start --all”.", verbose_name="active"
                    ),
                ),
                (
                    "last_build_number",
                    models.PositiveBigIntegerField(
                        default=0,
                        help_text="The highest that either store has seen. A release takes the next.",
                    ),
                ),
                (
                    "metadata_dir",
                    models.CharField(
                        blank=True,
                        help_text="fastlane's metadata folder, under RELEASES[“ROOT”]. Empty leaves text alone.",
                        max_length=500,
                        verbose_name="metadata folder",
                    ),
                ),
                (
                    "bundle_id",
                    models.CharField(
                        blank=True,
                        help_text="Empty for an app that is not on iOS.",
                        max_length=155,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[A-Za-z0-9][A-Za-z0-9.-]*\\Z", "This is not a bundle ID."
                            )
                        ],
                        verbose_name="bundle ID",
                    ),
                ),
                ("apple_app_id", models.CharField(blank=True, editable=False, max_length=50)),
                (
                    "asc_issuer_id",
                    models.CharField(
                        blank=True,
                        help_text="Empty for an individual key.",
                        max_length=50,
                        verbose_name="issuer ID",
                    ),
                ),
                ("asc_key_id", models.CharField(blank=True, max_length=50, verbose_name="key ID")),
                (
                    "asc_key",
                    models.CharField(
                        blank=True,
                        help_text="The name of the secret that holds the App Store Connect .p8 key.",
                        max_length=100,
                        validators=[jobs.secrets.validate_name],
                        verbose_name="key",
                    ),
                ),
                (
                    "uses_non_exempt_encryption",
                    models.BooleanField(
                        blank=True,
                        help_text="A legal statement, so it has no default. Not needed if Info.plist makes it.",
                        null=True,
                    ),
                ),
                (
                    "ios_build",
                    models.CharField(
                        default="ios",
                        help_text="A name in RELEASES[“BUILDS”].",
                        max_length=100,
                        verbose_name="build",
                    ),
                ),
                (
                    "manual_release",
                    models.BooleanField(
                        default=False,
                        help_text="Hold an approved version until a person releases it.",
                    ),
                ),
                (
                    "phased_release",
                    models.BooleanField(default=False, help_text="Apple's seven-day rollout."),
                ),
                (
                    "package_name",
                    models.CharField(
                        blank=True,
                        help_text="Empty for an app that is not on Android.",
                        max_length=255,
                        validators=[
                            django.core.validators.RegexValidator(
                                "(?a)^[A-Za-z]\\w*(\\.[A-Za-z]\\w*)+\\Z",
                                "This is not a package name.",
                            )
                        ],
                    ),
                ),
                (
                    "play_credentials",
                    models.CharField(
                        blank=True,
                        help_text="The name of the secret that holds the service account's JSON key.",
                        max_length=100,
                        validators=[jobs.secrets.validate_name],
                        verbose_name="credentials",
                    ),
                ),
                (
                    "android_build",
                    models.CharField(
                        default="android",
                        help_text="A name in RELEASES[“BUILDS”].",
                        max_length=100,
                        verbose_name="build",
                    ),
                ),
                (
                    "android_metadata_dir",
                    models.CharField(
                        blank=True,
                        help_text="Only if it is not the “android” folder of the app's metadata folder.",
                        max_length=500,
                        verbose_name="metadata folder",
                    ),
                ),
                (
                    "track",
                    models.CharField(
                        default="production",
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^\\w[\\w :.-]*\\Z", "This is not the name of a track."
                            )
                        ],
                    ),
                ),
                (
                    "rollout_percent",
                    models.FloatField(
                        default=100,
                        help_text="The share of users that a release reaches at first.",
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(100),
                        ],
                    ),
                ),
                (
                    "rehearsal",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="apps",
                        to="releases.rehearsal",
                    ),
                ),
            ],
            options={
                "ordering": ["slug"],
            },
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.CharField(max_length=50)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("failed", "Failed"),
                            ("needs_person", "Needs a person"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                            ("cancelling", "Cancelling"),
                            ("building", "Building"),
                            ("submitting", "Submitting"),
                            ("in_review", "In review"),
                            ("approved", "Approved"),
                            ("paused", "Paused"),
                            ("rolling_out", "Rolling out"),
                            ("live", "Live"),
                            ("superseded", "Superseded"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="building",
                        max_length=20,
                    ),
                ),
                ("manual_release", models.BooleanField(default=False)),
                ("phased_release", models.BooleanField(default=False)),
                ("track", models.CharField(max_length=100)),
                ("rollout_percent", models.FloatField(default=100)),
                ("replace_rejected", models.BooleanField(default=False)),
                ("flow_ids", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "app",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="releases",
                        to="releases.app",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "platform",
                    models.CharField(
                        blank=True, choices=[("ios", "iOS"), ("android", "Android")], max_length=10
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("failed", "Failed"),
                            ("needs_person", "Needs a person"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                            ("cancelling", "Cancelling"),
                            ("building", "Building"),
                            ("submitting", "Submitting"),
                            ("in_review", "In review"),
                            ("approved", "Approved"),
                            ("paused", "Paused"),
                            ("rolling_out", "Rolling out"),
                            ("live", "Live"),
                            ("superseded", "Superseded"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=20,
                    ),
                ),
                ("message", models.TextField()),
                ("by", models.CharField(blank=True, max_length=150)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "release",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="releases.release",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Fleet",
            fields=[],
            options={
                "verbose_name_plural": "fleet",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("releases.release",),
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "platform",
                    models.CharField(
                        choices=[("ios", "iOS"), ("android", "Android")], max_length=10
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("failed", "Failed"),
                            ("needs_person", "Needs a person"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                            ("cancelling", "Cancelling"),
                            ("building", "Building"),
                            ("submitting", "Submitting"),
                            ("in_review", "In review"),
                            ("approved", "Approved"),
                            ("paused", "Paused"),
                            ("rolling_out", "Rolling out"),
                            ("live", "Live"),
                            ("superseded", "Superseded"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="building",
                        max_length=20,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("attention", models.TextField(blank=True)),
                ("build_number", models.CharField(max_length=40)),
                ("text", models.JSONField(default=dict)),
                ("artifact", models.CharField(blank=True, max_length=500)),
                ("artifact_sha256", models.CharField(blank=True, max_length=64)),
                ("artifact_size", models.PositiveBigIntegerField(default=0)),
                ("flow_id", models.BigIntegerField(null=True)),
                ("stopped_by", models.BigIntegerField(null=True)),
                ("promoted_at", models.DateTimeField(null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                ("is_acknowledged", models.BooleanField(default=False)),
                ("resends", models.PositiveSmallIntegerField(default=0)),
                ("store_version_id", models.CharField(blank=True, max_length=100)),
                ("store_build_id", models.CharField(blank=True, max_length=100)),
                ("store_builds", models.JSONField(default=list)),
                ("store_submission_id", models.CharField(blank=True, max_length=100)),
                ("store_state", models.TextField(blank=True)),
                ("percent", models.FloatField(null=True)),
                ("confirmed_at", models.DateTimeField(null=True)),
                ("doubts", models.PositiveIntegerField(default=0)),
                ("read_error", models.TextField(blank=True)),
                ("next_read_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "wanted_action",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("release", "Release"),
                            ("widen", "Widen"),
                            ("pause", "Pause"),
                            ("resume", "Resume"),
                            ("complete", "Complete"),
                        ],
                        max_length=10,
                    ),
                ),
                ("wanted_percent", models.FloatField(null=True)),
                ("wanted_error", models.TextField(blank=True)),
                (
                    "release",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="submissions",
                        to="releases.release",
                    ),
                ),
            ],
            options={
                "ordering": ["release_id", "-platform"],
            },
        ),
        migrations.AddConstraint(
            model_name="app",
            constraint=models.UniqueConstraint(
                condition=models.Q(("rehearsal", None), models.Q(("slug", ""), _negated=True)),
                fields=("slug",),
                name="releases_one_app_per_slug",
            ),
        ),
        migrations.AddConstraint(
            model_name="app",
            constraint=models.UniqueConstraint(
                condition=models.Q(("rehearsal", None), models.Q(("bundle_id", ""), _negated=True)),
                fields=("bundle_id",),
                name="releases_one_app_per_bundle_id",
            ),
        ),
        migrations.AddConstraint(
            model_name="app",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("rehearsal", None), models.Q(("package_name", ""), _negated=True)
                ),
                fields=("package_name",),
                name="releases_one_app_per_package_name",
            ),
        ),
        migrations.AddConstraint(
            model_name="release",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("state__in", ["cancelled", "live", "superseded"]), _negated=True
                ),
                fields=("app", "version"),
                name="releases_one_open_release_per_version",
            ),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.UniqueConstraint(
                fields=("release", "platform"), name="releases_one_submission_per_platform"
            ),
        ),
    ]
