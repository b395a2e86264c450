import django.core.serializers.json
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
from django.db import migrations, models

import jobs.secrets
import webhooks.models.sources


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "slug",
                    models.SlugField(
                        help_text="The last part of its URL.", max_length=100, unique=True
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("apple", "App Store"),
                            ("google", "Google Play"),
                            ("standard", "Standard Webhooks"),
                            ("stripe", "Stripe"),
                            ("github", "GitHub"),
                            ("app-store-connect", "App Store Connect"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="An inactive source answers 404 and is not reconciled.",
                        verbose_name="active",
                    ),
                ),
                (
                    "bundle_id",
                    models.CharField(
                        blank=True,
                        max_length=255,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[A-Za-z0-9][A-Za-z0-9._-]*\\Z", "Write it like com.acme.app."
                            )
                        ],
                        verbose_name="bundle id or package",
                    ),
                ),
                (
                    "app_id",
                    models.PositiveBigIntegerField(
                        blank=True,
                        help_text="The app's Apple ID. If given, production must match it.",
                        null=True,
                    ),
                ),
                (
                    "credentials",
                    models.CharField(
                        blank=True,
                        help_text="Names the secret that holds the .p8 or JSON key.",
                        max_length=100,
                        validators=[jobs.secrets.validate_name],
                    ),
                ),
                ("issuer_id", models.CharField(blank=True, max_length=100)),
                ("key_id", models.CharField(blank=True, max_length=100)),
                (
                    "push_account",
                    models.EmailField(
                        blank=True,
                        help_text="The service account that Pub/Sub pushes as.",
                        max_length=254,
                    ),
                ),
                (
                    "push_audience",
                    models.CharField(
                        blank=True,
                        help_text="The token's audience, usually the push URL.",
                        max_length=500,
                    ),
                ),
                (
                    "signing_secrets",
                    models.CharField(
                        blank=True,
                        help_text="Secret names, with spaces between. List two to rotate.",
                        max_length=500,
                        validators=[webhooks.models.sources.validate_secret_names],
                    ),
                ),
                (
                    "forward_to",
                    models.CharField(
                        blank=True, help_text='A name in WEBHOOKS["FORWARD_URLS"].', max_length=100
                    ),
                ),
                (
                    "sandbox_grants_access",
                    models.BooleanField(
                        default=False,
                        help_text="App Review, TestFlight and licence testers buy in the sandbox.",
                    ),
                ),
                ("root_certificate", models.TextField(blank=True, editable=False)),
                ("uses_stand_in", models.BooleanField(default=False, editable=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
            ],
            options={
                "ordering": ("slug",),
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            ("root_certificate", ""), ("uses_stand_in", True), _connector="OR"
                        ),
                        name="webhooks_own_root_never_calls_apple",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Notification",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("original_transaction_id", models.TextField(blank=True)),
                ("notification_uuid", models.UUIDField(verbose_name="notification UUID")),
                ("event_id", models.TextField(blank=True, help_text="The sender's own id for it.")),
                ("type", models.TextField(blank=True)),
                ("subtype", models.TextField(blank=True)),
                (
                    "environment",
                    models.CharField(
                        blank=True,
                        choices=[("Production", "Production"), ("Sandbox", "Sandbox")],
                        max_length=10,
                    ),
                ),
                ("body", models.BinaryField()),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("live", "Live delivery"),
                            ("history", "Store's history"),
                            ("recheck", "Recheck"),
                            ("claim", "Claim"),
                            ("import", "Import"),
                            ("backfill", "Backfill"),
                            ("replay", "Replay"),
                        ],
                        default="live",
                        max_length=10,
                    ),
                ),
                (
                    "notify",
                    models.BooleanField(
                        default=True, help_text="Whether the host's handlers hear of it."
                    ),
                ),
                ("duplicates", models.PositiveIntegerField(db_default=0)),
                ("handled_by", models.JSONField(blank=True, db_default=[])),
                ("sent_at", models.DateTimeField(blank=True, null=True)),
                (
                    "received_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("processed_at", models.DateTimeField(blank=True, null=True)),
                ("pruned_at", models.DateTimeField(blank=True, null=True)),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="notifications",
                        to="webhooks.source",
                    ),
                ),
            ],
            options={
                "permissions": [("replay_notification", "Can replay notification")],
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="ImportItem",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("identifier", models.TextField()),
                ("customer_id", models.TextField(blank=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("imported", "Imported"),
                            ("refused", "Refused"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="imports",
                        to="webhooks.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Cursor",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "environment",
                    models.CharField(
                        choices=[("Production", "Production"), ("Sandbox", "Sandbox")],
                        max_length=10,
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("live", "Live delivery"),
                            ("history", "Store's history"),
                            ("recheck", "Recheck"),
                            ("claim", "Claim"),
                            ("import", "Import"),
                            ("backfill", "Backfill"),
                            ("replay", "Replay"),
                        ],
                        max_length=10,
                    ),
                ),
                ("read_until", models.DateTimeField()),
                ("window_start", models.DateTimeField(blank=True, null=True)),
                ("window_end", models.DateTimeField(blank=True, null=True)),
                ("page_token", models.TextField(blank=True)),
                ("error", models.TextField(blank=True)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cursors",
                        to="webhooks.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Subscription",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "environment",
                    models.CharField(
                        choices=[("Production", "Production"), ("Sandbox", "Sandbox")],
                        max_length=10,
                    ),
                ),
                (
                    "original_transaction_id",
                    models.TextField(help_text="For Google, the purchase token."),
                ),
                ("customer_id", models.TextField(blank=True, help_text="Yours, from a claim.")),
                (
                    "account_token",
                    models.TextField(blank=True, help_text="What the app gave the store."),
                ),
                ("is_transferred", models.BooleanField(default=False, verbose_name="transferred")),
                ("product_id", models.TextField(blank=True)),
                (
                    "product_type",
                    models.CharField(
                        choices=[
                            ("subscription", "Subscription"),
                            ("non_renewing", "Non-renewing"),
                            ("non_consumable", "Non-consumable"),
                            ("consumable", "Consumable"),
                        ],
                        default="subscription",
                        max_length=20,
                    ),
                ),
                (
                    "add_ons",
                    models.JSONField(
                        blank=True, default=dict, help_text="Further products' expiries."
                    ),
                ),
                ("quantity", models.IntegerField(default=1)),
                ("is_shared", models.BooleanField(default=False, verbose_name="shared")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("active", "Active"),
                            ("grace", "Grace period"),
                            ("billing_retry", "Billing retry"),
                            ("paused", "Paused"),
                            ("expired", "Expired"),
                            ("revoked", "Revoked"),
                            ("replaced", "Replaced"),
                        ],
                        default="pending",
                        max_length=20,
                    ),
                ),
                ("will_renew", models.BooleanField(null=True)),
                ("next_product_id", models.TextField(blank=True)),
                ("replaced_by", models.TextField(blank=True)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("grants_access", models.BooleanField(default=False)),
                ("access_until", models.DateTimeField(blank=True, null=True)),
                ("store_data", models.JSONField(blank=True, default=dict)),
                ("recheck_at", models.DateTimeField(blank=True, null=True)),
                ("checked_at", models.DateTimeField(blank=True, null=True)),
                ("check_error", models.TextField(blank=True)),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="subscriptions",
                        to="webhooks.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("purchased", "Purchased"),
                            ("renewed", "Renewed"),
                            ("refunded", "Refunded"),
                            ("revoked", "Revoked"),
                            ("reinstated", "Reinstated"),
                            ("claimed", "Claimed"),
                            ("grace", "Entered grace period"),
                            ("billing_retry", "Entered billing retry"),
                            ("paused", "Paused"),
                            ("expired", "Expired"),
                            ("replaced", "Replaced"),
                            ("cancelled", "Auto-renew turned off"),
                            ("uncancelled", "Auto-renew turned on"),
                            ("updated", "Updated"),
                        ],
                        max_length=20,
                    ),
                ),
                ("transaction_id", models.TextField(blank=True)),
                (
                    "before",
                    models.JSONField(
                        blank=True, encoder=django.core.serializers.json.DjangoJSONEncoder
                    ),
                ),
                ("after", models.JSONField(encoder=django.core.serializers.json.DjangoJSONEncoder)),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("live", "Live delivery"),
                            ("history", "Store's history"),
                            ("recheck", "Recheck"),
                            ("claim", "Claim"),
                            ("import", "Import"),
                            ("backfill", "Backfill"),
                            ("replay", "Replay"),
                        ],
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "notification",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="changes",
                        to="webhooks.notification",
                    ),
                ),
                (
                    "subscription",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="webhooks.subscription",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Transaction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("transaction_id", models.TextField()),
                ("product_id", models.TextField(blank=True)),
                ("quantity", models.IntegerField(default=1)),
                (
                    "amount",
                    models.DecimalField(blank=True, decimal_places=3, max_digits=30, null=True),
                ),
                ("currency", models.TextField(blank=True)),
                ("is_renewal", models.BooleanField(default=False, verbose_name="renewal")),
                ("is_shared", models.BooleanField(default=False, verbose_name="shared")),
                ("is_upgraded", models.BooleanField(default=False, verbose_name="upgraded")),
                ("is_refunded", models.BooleanField(default=False, verbose_name="refunded")),
                ("purchased_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
                ("signed_at", models.DateTimeField(blank=True, null=True)),
                ("store_data", models.JSONField(blank=True, default=dict)),
                (
                    "subscription",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="transactions",
                        to="webhooks.subscription",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rejection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("too_large", "Body too large"),
                            ("malformed", "Malformed body"),
                            ("bad_signature", "Bad signature"),
                            ("untrusted_chain", "Untrusted certificate chain"),
                            ("stale", "Timestamp out of tolerance"),
                            ("wrong_app", "For another app"),
                            ("wrong_environment", "Environment not accepted"),
                            ("wrong_sender", "From another sender"),
                            ("cannot_verify", "Secret or keys unavailable"),
                        ],
                        max_length=20,
                    ),
                ),
                ("count", models.PositiveBigIntegerField(default=0)),
                ("last_message", models.TextField()),
                ("last_at", models.DateTimeField()),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rejections",
                        to="webhooks.source",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("source", "reason"), name="webhooks_one_tally")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(fields=["source", "received_at"], name="webhooks_latest_received"),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(
                condition=models.Q(("processed_at", None)),
                fields=["source"],
                name="webhooks_unprocessed",
            ),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(
                condition=models.Q(("original_transaction_id", ""), ("pruned_at", None)),
                fields=["received_at"],
                name="webhooks_unpruned",
            ),
        ),
        migrations.AddConstraint(
            model_name="notification",
            constraint=models.UniqueConstraint(
                fields=("original_transaction_id", "notification_uuid"),
                name="webhooks_notification_stored_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="importitem",
            constraint=models.UniqueConstraint(
                fields=("source", "identifier"), name="webhooks_import_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="cursor",
            constraint=models.UniqueConstraint(
                condition=models.Q(("origin", "history")),
                fields=("source", "environment"),
                name="webhooks_one_cursor",
            ),
        ),
        migrations.AddIndex(
            model_name="subscription",
            index=models.Index(fields=["source", "recheck_at"], name="webhooks_due"),
        ),
        migrations.AddIndex(
            model_name="subscription",
            index=models.Index(
                condition=models.Q(("customer_id", ""), _negated=True),
                fields=["customer_id"],
                name="webhooks_by_customer",
            ),
        ),
        migrations.AddIndex(
            model_name="subscription",
            index=models.Index(
                condition=models.Q(("account_token", ""), _negated=True),
                fields=["account_token"],
                name="webhooks_by_token",
            ),
        ),
        migrations.AddConstraint(
            model_name="subscription",
            constraint=models.UniqueConstraint(
                fields=("original_transaction_id", "source", "environment"),
                name="webhooks_one_row_per_purchase",
            ),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(
                condition=models.Q(("origin__in", ["history", "recheck"])),
                fields=["created_at"],
                name="webhooks_repairs",
            ),
        ),
        migrations.AddConstraint(
            model_name="transaction",
            constraint=models.UniqueConstraint(
                fields=("subscription", "transaction_id"), name="webhooks_one_row_per_payment"
            ),
        ),
    ]
