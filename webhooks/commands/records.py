"""Commands about stored subscriptions and notifications."""

import argparse
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.core.management import CommandError

from jobs import cli
from webhooks import processing
from webhooks.commands.arguments import find_source, iso, moment, show
from webhooks.models import Environment, Subscription, Transaction


class RecordCommands(cli.Command):
    def add_record_commands(self) -> None:
        one = self.subcommand("subscription", self.subscription, help="Show a subscription.")
        one.add_argument("slug")
        one.add_argument("original_transaction_id", help="For Google, the purchase token.")
        one.add_argument("--sandbox", action="store_true")

        replay = self.subcommand("replay", self.replay, help="Process stored notifications again.")
        replay.add_argument("slug")
        replay.add_argument("uuids", nargs="*", type=UUID, metavar="uuid")
        replay.add_argument("--subscription", metavar="ORIGINAL_TRANSACTION_ID")
        replay.add_argument("--since", type=moment, metavar="DATE")
        replay.add_argument("--unprocessed", action="store_true")

    def subscription(self, options: argparse.Namespace) -> None:
        source, identifier = find_source(options.slug), options.original_transaction_id
        rows = source.subscriptions.filter(original_transaction_id=identifier)
        environment = Environment.SANDBOX if options.sandbox else Environment.PRODUCTION
        row = rows.filter(environment=environment).first()
        if row is None:
            stored = source.notifications.filter(original_transaction_id=identifier)
            advice = ""
            if rows.exists():
                advice = (
                    f" {'Leave out' if options.sandbox else 'Pass'} --sandbox to see the other."
                )
            elif stored.filter(processed_at=None).exists():
                advice = " A notification about it is not processed yet: see `jobs status`."
            raise CommandError(
                f"{source} has no {environment.lower()} subscription {identifier}.{advice}"
            )
        payments = list(row.transactions.order_by("purchased_at", "transaction_id"))
        self.report(_document(row, payments), _text(row, payments))

    def replay(self, options: argparse.Namespace) -> None:
        given = {
            "notification_uuid__in": options.uuids,
            "original_transaction_id": options.subscription,
            "received_at__gte": options.since,
            "processed_at__isnull": options.unprocessed,
        }
        if not (filters := {name: value for name, value in given.items() if value}):
            raise CommandError("Say which: give UUIDs, --subscription, --since or --unprocessed.")
        chosen = find_source(options.slug).notifications.filter(**filters)
        if options.uuids:
            found = chosen.values_list("notification_uuid", flat=True)
            if missing := set(options.uuids).difference(found):
                raise CommandError(f"{options.slug} has no such notification: {min(missing)}.")
        outcome = processing.replay(chosen, by=cli.operator())
        self.report(asdict(outcome), str(outcome))


def _document(row: Subscription, payments: list[Transaction]) -> dict[str, Any]:
    return {
        "entitled": row.is_entitled,
        "product_id": row.product_id,
        "expires_at": iso(row.expires_at),
        "access_until": iso(row.access_until),
        "state": row.state,
        "will_renew": row.will_renew,
        "environment": row.environment,
        "customer_id": row.customer_id,
        "account_token": row.account_token,
        "transactions": [
            {
                "transaction_id": each.transaction_id,
                "refunded": each.is_refunded,
                "product_id": each.product_id,
                "purchased_at": iso(each.purchased_at),
                "expires_at": iso(each.expires_at),
                "revoked_at": iso(each.revoked_at),
            }
            for each in payments
        ],
    }


def _text(row: Subscription, payments: list[Transaction]) -> str:
    access = "not entitled"
    if row.is_entitled:
        access = f"entitled until {show(row.access_until)}" if row.access_until else "entitled"
    rows = [
        [
            each.transaction_id,
            each.product_id,
            show(each.purchased_at),
            show(each.expires_at),
            "refunded" if each.is_refunded else "revoked" if each.revoked_at else "",
        ]
        for each in payments
    ]
    return (
        f"{row.product_id}: {access} (the store last said: {row.get_state_display().lower()})\n"
        f"Customer: {row.customer_id or '-'}  Account token: {row.account_token or '-'}\n\n"
        + cli.table(["Transaction", "Product", "Purchased", "Expires", ""], rows)
    )
