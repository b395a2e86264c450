import django.db.models.functions.datetime
from django.db import migrations, models

import jobs.models.base

# These tables turn over quickly, so they are vacuumed by a count of dead rows rather than by a
# share. Truncating their empty end would take a lock that stops every worker.
CHURNING = ["jobs_outbox", "jobs_lease", "jobs_wait", "jobs_start", "jobs_queue", "jobs_worker"]
STORAGE = [
    *(
        f"ALTER TABLE {table} SET (autovacuum_vacuum_scale_factor = 0.01,"
        " autovacuum_vacuum_threshold = 1000, autovacuum_vacuum_cost_delay = 0,"
        " vacuum_truncate = false)"
        for table in CHURNING
    ),
    "ALTER TABLE jobs_job SET (autovacuum_vacuum_scale_factor = 0.05)",
    # Finishing a job gives it a second entry, which would otherwise split every page.
    "ALTER INDEX jobs_job_pkey SET (fillfactor = 48)",
    # A lease lives for milliseconds, which is not worth compressing it for.
    "ALTER TABLE jobs_lease ALTER job_ids SET STORAGE EXTERNAL, ALTER groups SET STORAGE EXTERNAL",
]


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Activity",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("by", models.TextField(blank=True)),
                ("action", models.TextField()),
                ("target", models.TextField()),
                ("count", models.IntegerField(null=True)),
                ("reason", models.TextField(blank=True)),
            ],
            options={
                "verbose_name_plural": "activity",
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Cancellation",
            fields=[
                ("job_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("by", models.TextField(blank=True)),
                ("reason", models.TextField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Dependency",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "job_id",
                        "position",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("job_id", models.BigIntegerField()),
                ("position", models.IntegerField()),
                ("after_id", models.BigIntegerField(db_index=True)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "queue",
                        "group",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("queue", models.TextField(db_collation="C")),
                ("group", models.TextField(db_collation="C")),
                ("expires_at", models.DateTimeField()),
                ("reason", models.TextField(blank=True)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Lease",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("queue", models.TextField(db_collation="C")),
                ("worker", models.TextField(db_collation="C")),
                (
                    "job_ids",
                    jobs.models.base.ListField(base_field=models.BigIntegerField(), size=None),
                ),
                (
                    "groups",
                    jobs.models.base.ListField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                (
                    "claimed_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("duration", models.DurationField()),
                ("is_solo", models.BooleanField(db_default=False, default=False)),
                ("is_reserving", models.BooleanField(db_default=False, default=False)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Log",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "job_id",
                        "attempt",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("job_id", models.BigIntegerField()),
                ("attempt", models.IntegerField()),
                ("text", models.TextField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Queue",
            fields=[
                ("name", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("declared", models.JSONField(default=dict)),
                ("override", models.JSONField(default=dict)),
                ("version", models.IntegerField(db_default=1, default=1)),
                ("turn", models.TextField(db_collation="C", db_default="", default="")),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Rollup",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "minute",
                        "queue",
                        "handler",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("minute", models.DateTimeField()),
                ("queue", models.TextField(db_collation="C")),
                ("handler", models.TextField(db_collation="C")),
                ("succeeded", models.BigIntegerField()),
                ("did_nothing", models.BigIntegerField()),
                ("retried", models.BigIntegerField()),
                ("failed", models.BigIntegerField()),
                (
                    "waits",
                    jobs.models.base.ListField(base_field=models.BigIntegerField(), size=None),
                ),
                (
                    "runs",
                    jobs.models.base.ListField(base_field=models.BigIntegerField(), size=None),
                ),
                ("wait_seconds", models.FloatField()),
                ("run_seconds", models.FloatField()),
                ("succeeded_at", models.DateTimeField(null=True)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                ("name", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("declared", models.JSONField()),
                ("is_retired", models.BooleanField(db_default=False, default=False)),
                ("next_at", models.DateTimeField()),
                ("fired_at", models.DateTimeField(null=True)),
                (
                    "job_ids",
                    jobs.models.base.ListField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                ("succeeded_at", models.DateTimeField(null=True)),
                ("owed_since", models.DateTimeField(null=True)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "job_id",
                        "name",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("job_id", models.BigIntegerField()),
                ("name", models.TextField(db_collation="C")),
                ("result", models.JSONField(null=True)),
                (
                    "finished_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Wait",
            fields=[
                ("job_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("blocker_id", models.BigIntegerField(db_index=True, null=True)),
                ("position", models.IntegerField(null=True)),
                ("fails_fast", models.BooleanField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("name", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("host", models.TextField()),
                ("pid", models.IntegerField()),
                ("threads", models.IntegerField()),
                ("queues", jobs.models.base.ListField(base_field=models.TextField(), size=None)),
                ("handlers", jobs.models.base.ListField(base_field=models.TextField(), size=None)),
                ("version", models.TextField(blank=True)),
                ("fingerprint", models.TextField()),
                ("hears_redis", models.BooleanField(db_default=False, default=False)),
                (
                    "started_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "seen_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("kind", models.TextField(db_collation="C")),
                ("subject", models.TextField(db_collation="C")),
                ("severity", models.TextField()),
                ("message", models.TextField()),
                (
                    "first_seen_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "seen_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("announced", models.TextField(blank=True, db_default="", default="")),
                ("claimed_at", models.DateTimeField(null=True)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
                "constraints": [
                    models.UniqueConstraint(fields=("kind", "subject"), name="jobs_alert_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Overview",
            fields=[],
            options={
                "verbose_name_plural": "overview",
                "abstract": False,
                "proxy": True,
                "default_permissions": (),
                "base_manager_name": "objects",
                "indexes": [],
                "constraints": [],
            },
            bases=("jobs.alert",),
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("job_id", models.BigIntegerField(db_index=True)),
                ("handler", models.TextField(db_collation="C")),
                ("number", models.IntegerField()),
                (
                    "event",
                    models.TextField(
                        choices=[
                            ("error", "Error"),
                            ("timeout", "Timeout"),
                            ("lost", "Lost"),
                            ("interrupted", "Interrupted"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                            ("retried", "Retried"),
                            ("hurried", "Hurried"),
                        ]
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("run_time", models.DurationField(null=True)),
                ("by", models.TextField(blank=True, db_default="", default="")),
                ("error", models.TextField(blank=True, db_default="", default="")),
                ("error_type", models.TextField(blank=True, db_default="", default="")),
                ("location", models.TextField(blank=True, db_default="", default="")),
                ("traceback", models.TextField(blank=True, db_default="", default="")),
                ("is_open", models.BooleanField(db_default=False, default=False)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
                "indexes": [
                    models.Index(
                        condition=models.Q(("is_open", True)),
                        fields=["handler", "error_type", "location", "id"],
                        name="jobs_attempt_open",
                    ),
                    models.Index(
                        condition=models.Q(("event__in", ("error", "timeout", "lost"))),
                        fields=["id"],
                        name="jobs_attempt_fault",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Failure",
            fields=[],
            options={
                "abstract": False,
                "proxy": True,
                "default_permissions": (),
                "base_manager_name": "objects",
                "indexes": [],
                "constraints": [],
            },
            bases=("jobs.attempt",),
        ),
        migrations.CreateModel(
            name="Flow",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("name", models.TextField(db_collation="C")),
                ("key", models.TextField(blank=True, db_collation="C", db_default="", default="")),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("cancelled_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(
                            models.Q(("key", ""), _negated=True), ("cancelled_at__isnull", True)
                        ),
                        fields=("name", "key"),
                        name="jobs_flow_one_per_key",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("handler", models.TextField(db_collation="C")),
                ("queue", models.TextField(db_collation="C")),
                ("arguments", models.JSONField(default=dict)),
                ("key", models.TextField(blank=True, db_collation="C", db_default="", default="")),
                (
                    "group",
                    models.TextField(blank=True, db_collation="C", db_default="", default=""),
                ),
                ("priority", models.IntegerField(db_default=0, default=0)),
                ("flow_id", models.BigIntegerField(blank=True, null=True)),
                (
                    "on_failure",
                    models.TextField(
                        blank=True,
                        choices=[("fail", "Fail"), ("run", "Run"), ("cancel", "Cancel")],
                        db_default="",
                        default="",
                    ),
                ),
                ("trace", models.TextField(blank=True, db_default="", default="")),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("pending", "Pending"),
                            ("waiting", "Waiting"),
                            ("unconfirmed", "Unconfirmed"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_collation="C",
                        default="pending",
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "due_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("confirm_by", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("attempts", models.IntegerField(db_default=0, default=0)),
                ("forgiven", models.IntegerField(db_default=0, default=0)),
                ("crashes", models.SmallIntegerField(db_default=0, default=0)),
                ("has_run", models.BooleanField(db_default=False, default=False)),
                ("was_cut_short", models.BooleanField(db_default=False, default=False)),
                ("result", models.JSONField(blank=True, null=True)),
                ("did_nothing", models.BooleanField(db_default=False, default=False)),
                ("error", models.TextField(blank=True, db_default="", default="")),
                ("note", models.TextField(blank=True, db_default="", default="")),
                ("cause_id", models.BigIntegerField(blank=True, null=True)),
                ("progress", models.JSONField(blank=True, null=True)),
                ("run_time", models.DurationField(blank=True, null=True)),
                ("worker", models.TextField(blank=True, db_default="", default="")),
            ],
            options={
                "permissions": [
                    ("view_arguments", "Can read arguments, results and logs"),
                    ("retry_job", "Can retry jobs"),
                    ("run_job", "Can run a scheduled job now"),
                    ("cancel_job", "Can cancel jobs"),
                    ("dismiss_failure", "Can dismiss failures"),
                    ("pause_queue", "Can pause and resume queues and handlers"),
                    ("limit_queue", "Can change a queue's limits"),
                    ("run_schedule", "Can run a schedule now"),
                ],
                "abstract": False,
                "default_permissions": ("view",),
                "base_manager_name": "objects",
                "indexes": [
                    models.Index(
                        condition=models.Q(("state__in", ["pending", "succeeded"]), _negated=True),
                        fields=["state", "id"],
                        name="jobs_job_unusual",
                    ),
                    models.Index(
                        condition=models.Q(("flow_id__isnull", False)),
                        fields=["flow_id", "state"],
                        name="jobs_job_flow",
                    ),
                    models.Index(
                        condition=models.Q(("cause_id__isnull", False)),
                        fields=["cause_id"],
                        name="jobs_job_cause",
                    ),
                    models.Index(
                        condition=models.Q(("key", ""), _negated=True),
                        fields=["key"],
                        name="jobs_job_key",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Key",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "handler",
                        "key",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("handler", models.TextField(db_collation="C")),
                ("key", models.TextField(db_collation="C")),
                ("job_id", models.BigIntegerField()),
                ("expires_at", models.DateTimeField(null=True)),
                (
                    "pruned_state",
                    models.TextField(
                        choices=[
                            ("pending", "Pending"),
                            ("waiting", "Waiting"),
                            ("unconfirmed", "Unconfirmed"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_default="",
                        default="",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
                "indexes": [
                    models.Index(
                        condition=models.Q(("pruned_state", ""), _negated=True),
                        fields=["expires_at"],
                        name="jobs_key_expiry",
                    ),
                    models.Index(
                        condition=models.Q(("pruned_state", ""), _negated=True),
                        fields=["job_id"],
                        name="jobs_key_pruned",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Outbox",
            fields=[
                ("job_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("due_at", models.DateTimeField()),
                ("rank", models.IntegerField()),
                (
                    "stage",
                    models.SmallIntegerField(
                        choices=[(0, "Scheduled"), (1, "Ready"), (2, "Suspect"), (3, "Parked")]
                    ),
                ),
                ("queue", models.TextField(db_collation="C")),
                ("group", models.TextField(db_collation="C")),
                ("handler", models.TextField(db_collation="C")),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
                "indexes": [
                    models.Index(
                        condition=models.Q(("stage__gt", 0)),
                        fields=["queue", "stage", "group", "rank", "due_at", "job_id"],
                        name="jobs_outbox_due",
                    ),
                    models.Index(
                        condition=models.Q(("stage", 0)),
                        fields=["queue", "due_at"],
                        name="jobs_outbox_scheduled",
                    ),
                    models.Index(
                        condition=models.Q(("stage", 3)),
                        fields=["queue", "handler", "rank", "due_at", "job_id"],
                        name="jobs_outbox_parked",
                    ),
                    models.Index(
                        condition=models.Q(("group__gt", "")),
                        fields=["queue", "group", "job_id"],
                        name="jobs_outbox_group_order",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Pause",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("queue", models.TextField(blank=True, db_collation="C")),
                ("handler", models.TextField(blank=True, db_collation="C")),
                ("reason", models.TextField(blank=True)),
                ("by", models.TextField(blank=True)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
                "constraints": [
                    models.UniqueConstraint(fields=("queue", "handler"), name="jobs_pause_once"),
                    models.CheckConstraint(
                        condition=models.Q(("queue", ""), ("handler", ""), _connector="XOR"),
                        name="jobs_pause_names_one",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Start",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("scope", models.TextField(db_collation="C")),
                ("group", models.TextField(db_collation="C")),
                ("count", models.IntegerField()),
                ("expires_at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
                "indexes": [
                    models.Index(fields=["scope", "group", "expires_at"], name="jobs_start_group"),
                    models.Index(fields=["expires_at"], name="jobs_start_expiry"),
                ],
            },
        ),
        migrations.RunSQL([*STORAGE], migrations.RunSQL.noop),
    ]
