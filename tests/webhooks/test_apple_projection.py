from datetime import timedelta
from itertools import permutations

import pytest
from django.db import transaction
from django.utils import timezone

import webhooks
from jobs.testing import enqueued, run_jobs
from tests.webhooks.conftest import heard, kinds, on_change, on_event, row_of
from webhooks import processing
from webhooks.apple import notifications
from webhooks.ledger.projection import Cause, project
from webhooks.models import Change, Notification, Origin, Subscription, Transaction

LIVES = {
    "renewals": (lambda p: p.renew().renew(), "active", True),
    "cancelled": (lambda p: p.renew().renew().cancel(), "active", True),
    "expired": (lambda p: p.cancel().expire(), "expired", False),
    "upgrade to a shorter plan": (lambda p: p.extend(365).upgrade("pro", days=90), "active", True),
    "downgrade": (lambda p: p.renew().downgrade("basic").renew(), "active", True),
    "grace": (lambda p: p.renew().fail_to_renew(grace_days=16), "grace", True),
    "grace is over": (lambda p: p.fail_to_renew(grace_days=16), "billing_retry", False),
    "billing retry": (lambda p: p.renew().fail_to_renew(), "billing_retry", False),
    "recovery": (lambda p: p.fail_to_renew(grace_days=60).renew(), "active", True),
    "refund": (lambda p: p.renew().renew().refund(), "revoked", False),
    "reversal": (lambda p: p.extend(90).refund().reverse_refund(), "active", True),
    "resubscribed": (lambda p: p.cancel().expire().renew(), "active", True),
}


def rows():
    payments = Transaction.objects.order_by("transaction_id").values()
    return [
        {name: value for name, value in row.items() if name not in ("id", "subscription_id")}
        for row in (*Subscription.objects.values(), *payments)
    ]


@pytest.mark.parametrize("life", LIVES)
def test_every_order_of_arrival_gives_the_same_rows(stand_in, apple, life):
    live, state, is_entitled = LIVES[life]
    purchase = live(apple.subscribe(days_ago=70, account_token="token"))
    bodies, outcomes = [parcel.body for parcel in stand_in.take()], []

    for order in permutations(bodies):
        Subscription.objects.all().delete()
        for body in order:
            project(
                apple.source,
                [notifications.verify(apple.source, body).snapshot],
                Cause(Origin.LIVE),
            )
        outcomes.append(rows())

    assert all(outcome == outcomes[0] for outcome in outcomes)
    assert (row_of(purchase).state, row_of(purchase).is_entitled) == (state, is_entitled)
    assert stand_in.differences() == []


def test_snapshots_signed_in_one_millisecond_settle_the_same_either_way(apple):
    purchase = apple.subscribe()
    plain = purchase.current | {"environment": "Production", "signedDate": apple.world.clock()}
    tokens = [apple.authority.sign(each) for each in (plain, plain | {"revocationDate": 5})]

    for order in permutations(tokens):
        Subscription.objects.all().delete()
        for token in order:
            webhooks.claim("apple", token, customer_id=1)
        assert row_of(purchase).state == "revoked"


def test_access_ends_by_the_clock_when_no_expiry_arrives(apple, settle):
    apple.subscribe(account_token="ann")
    settle()

    def held(days):
        at = timezone.now() + timedelta(days=days)
        return [
            each.product_id for each in webhooks.entitlements("apple", account_token="ann", at=at)
        ]

    assert (held(29), held(31)) == (["monthly"], [])


def test_a_family_member_loses_only_the_shared_purchase(apple, settle, changes):
    own = apple.subscribe("basic", account_token="kid")
    apple.subscribe("family", account_token="kid", shared=True).refund()

    settle()

    assert [each.product_id for each in webhooks.entitlements("apple", account_token="kid")] == [
        "basic"
    ]
    assert [each.transaction_id for each in Transaction.objects.sales()] == [own.id]
    assert kinds(changes) == ["purchased", "purchased", "revoked"]


def test_one_time_purchases_last_as_long_as_their_kind(apple, settle, settings, changes):
    settings.WEBHOOKS = {"PRODUCT_DAYS": {"*": {"season": 90}}}
    apple.buy("lifetime", account_token="ann")
    apple.buy("refunded", account_token="ann").refund()
    apple.buy("coins", "Consumable", account_token="ann")
    apple.buy("season", "Non-Renewing Subscription", account_token="ann")
    apple.buy("of unknown length", "Non-Renewing Subscription", account_token="ann")

    settle(duplicates=1)

    lifetime, season = webhooks.entitlements("apple", account_token="ann")
    assert (lifetime.product_id, lifetime.until) == ("lifetime", None)
    assert (season.product_id, (season.until - timezone.now()).days) == ("season", 89)
    assert kinds(changes).count("purchased") == 5


def test_apps_that_share_a_product_id_each_have_their_own_length(stand_in, settle, settings):
    days = {"*": {"pass": 90}, "short": {"pass": 7}, "coins": {"pass": 0}, "plain": {"other": 1}}
    settings.WEBHOOKS = {"PRODUCT_DAYS": days}
    for slug in ("short", "plain"):
        stand_in.apple(slug).buy("pass", "Non-Renewing Subscription", account_token="ann")
    stand_in.google("coins").buy("pass", account_token="ann")

    settle()

    held = webhooks.entitlements("short", "plain", "coins", account_token="ann")
    assert [(each.until - timezone.now()).days for each in held] == [6, 89]


def test_a_purchaser_of_seats_keeps_access_until_all_are_refunded(apple, settle):
    purchase = apple.subscribe(days_ago=1)
    purchase.current.update({"quantity": 5, "multiSeatInfo": {"revokedSeatQuantity": 1}})
    purchase.notify("REFUND", "SEATS").charge("monthly", 30, apple.world.clock())
    purchase.current.update({"quantity": 2, "expiresDate": purchase.transactions[0]["expiresDate"]})
    purchase.notify("DID_CHANGE_RENEWAL_PREF", "INCREASE_QUANTITY")
    settle()
    assert row_of(purchase).quantity == 6

    purchase.refund()
    settle()
    assert (row_of(purchase).is_entitled, row_of(purchase).quantity) == (True, 4)

    purchase.refund(0)
    settle()
    assert not row_of(purchase).is_entitled


def test_the_host_hears_of_each_real_change_once(stand_in, apple, settle, changes):
    purchase = apple.subscribe(days_ago=40).renew().notify("CONSUMPTION_REQUEST", index=0)
    purchase.cancel().uncancel().extend(3).refund(0).reverse_refund(0).fail_to_renew(
        grace_days=5
    ).expire()

    for parcel in stand_in.take():
        settle([parcel], duplicates=2)
    processing.replay(Notification.objects.all())
    run_jobs()

    assert kinds(changes) == [
        "purchased", "renewed", "cancelled", "uncancelled", "updated",
        "refunded", "reinstated", "grace", "expired",
    ]  # fmt: skip
    assert changes[1].transaction.transaction_id == purchase.current["transactionId"]


def test_a_change_and_its_job_commit_together(apple, changes):
    token = apple.subscribe().signed_transaction()

    with transaction.atomic():
        webhooks.claim("apple", token, customer_id=1)
        assert len(enqueued(on_change)) == 1
        transaction.set_rollback(True)

    assert (enqueued(on_change), Change.objects.count()) == ([], 0)


def test_sandbox_purchases_reach_only_those_who_ask(stand_in, apple, settle, changes):
    webhooks.subscribe(on_event)
    review = stand_in.apple("review", sandbox_grants_access=True)
    for app in (apple, review):
        app.subscribe(sandbox=True, account_token="ann")

    settle()

    def count(slug, **options):
        return len(webhooks.entitlements(slug, account_token="ann", **options))

    assert (count("apple"), count("apple", sandbox=True)) == (0, 1)
    assert (count("review"), count("review", sandbox=False)) == (1, 0)
    [change], [event] = (
        [each for each in heard if isinstance(each, kind)] for kind in (Change, webhooks.Event)
    )
    assert change.subscription.source.slug == event.source == "review"
    assert event.payload["data"]["signedTransactionInfo"]["productId"] == "monthly"
