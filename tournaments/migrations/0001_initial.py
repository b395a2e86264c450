import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Comparison",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("is_rematch", models.BooleanField(db_default=False)),
                ("job_id", models.BigIntegerField(blank=True, null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("decided", "Decided"),
                            ("failed", "Failed"),
                            ("void", "Void"),
                        ],
                        db_default="pending",
                        max_length=10,
                    ),
                ),
                (
                    "winner",
                    models.CharField(
                        blank=True,
                        choices=[("left", "Left"), ("right", "Right"), ("tie", "Tie")],
                        db_default="",
                        max_length=5,
                    ),
                ),
                ("confidence", models.FloatField(blank=True, null=True)),
                ("reasons", models.TextField(blank=True, db_default="")),
                ("error", models.TextField(blank=True, db_default="")),
                ("calls", models.PositiveIntegerField(db_default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Entrant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=500)),
                ("data", models.JSONField(blank=True, default=dict)),
                ("seed", models.PositiveIntegerField(blank=True, null=True)),
                ("set_aside", models.TextField(blank=True)),
                ("rank", models.PositiveIntegerField(blank=True, null=True)),
                ("previous_rank", models.PositiveIntegerField(blank=True, null=True)),
                ("points", models.FloatField(db_default=0)),
                ("played", models.PositiveIntegerField(db_default=0)),
                ("strength", models.FloatField(db_default=0)),
                ("standard_error", models.FloatField(db_default=0)),
                ("group", models.PositiveIntegerField(db_default=1)),
                ("tie_break", models.CharField(blank=True, db_default="", max_length=30)),
            ],
        ),
        migrations.CreateModel(
            name="Round",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("size", models.PositiveIntegerField()),
                ("byes", models.JSONField(blank=True, default=list)),
                ("leader", models.CharField(blank=True, max_length=500)),
                ("closing_job_id", models.BigIntegerField(blank=True, null=True)),
                ("closed_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Answer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("swapped", models.BooleanField()),
                (
                    "winner",
                    models.CharField(
                        blank=True,
                        choices=[("left", "Left"), ("right", "Right"), ("tie", "Tie")],
                        max_length=5,
                    ),
                ),
                ("confidence", models.FloatField(blank=True, null=True)),
                ("reasons", models.TextField(blank=True)),
                ("model", models.TextField(blank=True)),
                ("prompt", models.JSONField(blank=True, default=list)),
                ("reply", models.TextField(blank=True)),
                ("prompt_tokens", models.PositiveIntegerField(default=0)),
                ("completion_tokens", models.PositiveIntegerField(default=0)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "comparison",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answers",
                        to="tournaments.comparison",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="comparison",
            name="left",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="tournaments.entrant",
            ),
        ),
        migrations.AddField(
            model_name="comparison",
            name="right",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="tournaments.entrant",
            ),
        ),
        migrations.AddField(
            model_name="comparison",
            name="round",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="comparisons",
                to="tournaments.round",
            ),
        ),
        migrations.CreateModel(
            name="Tournament",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("series", models.CharField(blank=True, db_index=True, max_length=200)),
                ("key", models.CharField(blank=True, max_length=200)),
                (
                    "format",
                    models.CharField(
                        choices=[
                            ("swiss", "Swiss"),
                            ("round-robin", "Round-robin"),
                            ("knockout", "Knockout"),
                            ("top-k", "Top-k"),
                        ],
                        max_length=20,
                    ),
                ),
                ("judge", models.CharField(max_length=200)),
                ("criterion", models.TextField(blank=True)),
                ("both_orders", models.BooleanField(default=False)),
                ("seed", models.BigIntegerField(default=0)),
                ("top", models.PositiveIntegerField(blank=True, null=True)),
                ("window", models.CharField(blank=True, max_length=100)),
                ("rounds_planned", models.PositiveIntegerField()),
                ("comparisons_planned", models.PositiveIntegerField()),
                ("budget", models.PositiveBigIntegerField(blank=True, null=True)),
                ("calls_left", models.BigIntegerField(blank=True, null=True)),
                ("void_share", models.FloatField(default=0)),
                ("then", models.CharField(blank=True, max_length=200)),
                ("notes", models.JSONField(blank=True, default=list)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("ready", "Ready"),
                            ("running", "Running"),
                            ("paused", "Paused"),
                            ("stopped", "Stopped"),
                            ("cancelled", "Cancelled"),
                            ("finished", "Finished"),
                        ],
                        default="running",
                        max_length=20,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("provisional", models.BooleanField(default=True)),
                ("turned_away_at", models.DateTimeField(blank=True, null=True)),
                ("flow_id", models.BigIntegerField(blank=True, null=True)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "ordering": ["-pk"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("key", ""), _negated=True),
                        fields=("key",),
                        name="one_tournament_per_key",
                    )
                ],
            },
        ),
        migrations.AddField(
            model_name="round",
            name="tournament",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="rounds",
                to="tournaments.tournament",
            ),
        ),
        migrations.AddField(
            model_name="entrant",
            name="tournament",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="entrants",
                to="tournaments.tournament",
            ),
        ),
        migrations.AddConstraint(
            model_name="round",
            constraint=models.UniqueConstraint(
                fields=("tournament", "number"), name="one_round_per_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="answer",
            constraint=models.UniqueConstraint(
                condition=models.Q(("winner", ""), _negated=True),
                fields=("comparison", "swapped"),
                name="one_verdict_per_order",
            ),
        ),
    ]
