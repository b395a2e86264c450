import json
import time
from dataclasses import replace
from itertools import permutations

import pytest

import webhooks
from jobs.testing import run_jobs
from tests.webhooks.conftest import kinds, reconcile, row_of
from webhooks.google import keys, sync
from webhooks.google.api import Play
from webhooks.google.push import Hint
from webhooks.ledger.projection import Cause
from webhooks.models import Notification, Origin, Rejection, Subscription


def products(**customer):
    return [each.product_id for each in webhooks.entitlements("google", **customer)]


@pytest.mark.parametrize(
    ("claims", "reason"),
    [
        ({"aud": "elsewhere"}, "wrong_sender"),
        ({"email": "anyone@example.com"}, "wrong_sender"),
        ({"email_verified": False}, "wrong_sender"),
        ({"iss": "https://example.com"}, "bad_signature"),
        ({"exp": int(time.time()) - 3600}, "stale"),
    ],
)
def test_the_token_must_be_the_subscriptions_own(client, stand_in, google, claims, reason):
    token = stand_in.google_api.push_token(
        google.source.push_account, google.source.push_audience, **claims
    )
    body = google.notify(testNotification={}).body

    for authorization in (f"Bearer {token}", f"Bearer {token[:-8]}AAAAAAAA", ""):
        headers = {"Authorization": authorization}
        assert (
            client.post("/webhooks/google/", body, "application/json", headers=headers).status_code
            == 400
        )

    assert Rejection.objects.filter(reason=reason).exists()
    assert not Notification.objects.exists()


def test_keys_are_cached_survive_an_outage_and_follow_a_rotation(stand_in, google, monkeypatch):
    api, parcel = stand_in.google_api, google.notify(testNotification={})
    assert (stand_in.deliver([parcel], duplicates=2).statuses, api.key_fetches) == ({200: 3}, 1)

    api.key_id, old = "next", api.key_id
    assert (stand_in.deliver([parcel]).statuses, api.key_fetches) == ({400: 1}, 1)

    monkeypatch.setattr(keys, "ASK_AT_MOST_EVERY", 0)
    monkeypatch.setattr(keys, "KEEP_FOR", 0)
    api.serves_keys = False
    assert stand_in.deliver([parcel]).statuses == {503: 1}
    api.key_id = old
    assert stand_in.deliver([parcel]).statuses == {200: 1}

    api.key_id, api.serves_keys = "next", True
    assert stand_in.deliver([parcel]).statuses == {200: 1}


def test_a_shared_topic_reaches_only_sources_with_the_same_sender(stand_in, google):
    sibling, stranger = (
        stand_in.google("sibling"),
        stand_in.google("stranger", push_account="x@example.com"),
    )
    parcels = [replace(app.notify(testNotification={}), app=google) for app in (sibling, stranger)]

    assert stand_in.deliver(parcels).statuses == {200: 1, 400: 1}
    assert Notification.objects.get().source == sibling.source


def test_an_authentic_but_unreadable_message_is_kept_and_acknowledged(google, settle):
    google.send(json.dumps({"message": {"messageId": "1", "data": "%%%"}}).encode())
    google.notify(pendingRefundReviewNotification={"orderId": "x"})

    settle()

    done = Notification.objects.exclude(processed_at=None).order_by("pk")
    assert [each.type for each in done] == ["UNREADABLE", "pendingRefundReviewNotification"]


def test_a_life_is_told_as_changes_and_acknowledged_once(stand_in, google, settle, changes):
    purchase = google.subscribe(days_ago=40)

    for step in ("renew", "cancel", "uncancel", "pause", "renew", "fail_to_renew", "expire"):
        settle(duplicates=1)
        assert stand_in.differences() == []
        getattr(purchase, step)()
    settle()

    assert kinds(changes) == [
        "purchased", "renewed", "cancelled", "uncancelled",
        "paused", "renewed", "billing_retry", "expired",
    ]  # fmt: skip
    assert sum(call.endswith(":acknowledge") for call in google.calls) == 1
    assert str(changes[0].transaction.amount) == "9.990"


def test_an_acknowledgement_is_repeated_until_google_shows_it(google, settle):
    google.fail(400, times=2, path=":acknowledge")
    purchase = google.buy("lifetime")

    settle()

    assert purchase.is_acknowledged


def test_an_acknowledgement_that_was_refused_is_made_by_the_next_round(google, settle):
    google.fail(403, times=1, path=":acknowledge")
    purchase = google.subscribe()
    settle()
    assert not purchase.is_acknowledged

    reconcile()

    assert purchase.is_acknowledged


@pytest.mark.parametrize("order", [*permutations(range(3)), (2,)])
def test_linked_tokens_grant_once_in_any_order(stand_in, google, settle, order):
    google.subscribe("basic", account_token="ann").upgrade("plus").upgrade("pro")
    parcels = stand_in.take()

    for index in order:
        settle([parcels[index]])

    assert products(account_token="ann") == ["pro"]
    assert stand_in.differences() == []


def test_an_old_token_is_retired_even_while_google_calls_it_active(google, settle):
    old = google.subscribe("basic")
    webhooks.claim("google", old.id, customer_id=7)

    old.upgrade("pro")
    old.renew()
    settle()

    assert products(customer_id=7) == ["pro"]


def test_a_pending_upgrade_retires_nothing_until_it_is_paid(google, settle):
    new = google.subscribe("basic", account_token="ann").upgrade("pro", pending=True)
    settle()
    assert (products(account_token="ann"), new.is_acknowledged) == (["basic"], False)

    new.renew()
    settle()
    assert (products(account_token="ann"), new.is_acknowledged) == (["pro"], True)


def test_claiming_an_old_token_claims_its_replacement(google, settle):
    old = google.subscribe("basic")
    old.upgrade("pro")
    settle()

    webhooks.claim("google", old.id, customer_id=7)

    assert products(customer_id=7) == ["pro"]


def test_a_return_through_the_play_store_keeps_its_customer_after_acknowledgement(google, settle):
    old = google.subscribe(account_token="ann").expire()
    webhooks.claim("google", old.id, customer_id=7)
    context = {
        "expiredPurchaseToken": old.id,
        "expiredExternalAccountIdentifiers": {"obfuscatedExternalAccountId": "ann"},
    }
    new = google.subscribe("again", extra={"outOfAppPurchaseContext": context})
    settle()

    new.cancel()
    settle()

    assert products(customer_id=7) == products(account_token="ann") == ["again"]


def test_voiding_an_old_order_keeps_access_and_voiding_a_product_ends_it(
    stand_in, google, settle, changes
):
    subscription, product = (
        google.subscribe(days_ago=40, account_token="ann").renew(),
        google.buy("lifetime", account_token="ann"),
    )
    settle()

    subscription.refund(0)
    product.refund()
    settle()
    reconcile()

    assert products(account_token="ann") == ["monthly"]
    assert kinds(changes).count("refunded") == 2
    assert stand_in.differences() == []


def test_add_ons_are_entitlements_and_a_deferred_plan_is_not(google, settle):
    purchase = google.subscribe(account_token="ann")
    [item] = purchase.resource()["lineItems"]
    purchase.extra["lineItems"] = [{"productId": "later"}, item, item | {"productId": "sport"}]

    settle()

    assert products(account_token="ann") == ["monthly", "sport"]


def test_a_consumed_product_stops_being_an_entitlement(google, settle):
    purchase = google.buy("coins", account_token="ann")
    settle()

    purchase.is_consumed = True
    reconcile(everything=True)

    assert products(account_token="ann") == []


def test_an_unknown_state_changes_nothing_and_fails_aloud(google, settle):
    purchase = google.subscribe()
    settle()

    purchase.state = "INVENTED"
    purchase.notify("RENEWED")
    [job] = settle()

    assert (job.state, "INVENTED" in job.error) == ("failed", True)
    assert row_of(purchase).is_entitled


def test_a_slow_lookup_cannot_overwrite_a_newer_one(google, settle, monkeypatch):
    purchase, ask = google.subscribe(), Play.subscription
    settle()

    def slow(play, token):
        stale = ask(play, token)
        monkeypatch.setattr(Play, "subscription", ask)
        purchase.expire()
        sync.refresh(google.source, Hint(token), Cause(Origin.LIVE))
        return stale

    monkeypatch.setattr(Play, "subscription", slow)
    sync.refresh(google.source, Hint(purchase.id), Cause(Origin.LIVE))

    assert row_of(purchase).state == "expired"


def test_access_does_not_need_the_right_to_read_orders(stand_in, google, settle):
    google.fail(403, path="/orders/")
    purchase = google.subscribe()

    settle()

    assert stand_in.differences() == []
    assert row_of(purchase).transactions.get().amount is None


def test_notifications_wait_for_credentials(stand_in, google, settle):
    credentials, google.source.credentials = google.source.credentials, ""
    google.source.save()
    google.subscribe()
    [job] = settle()
    assert ("no credentials" in job.error, Subscription.objects.count(), google.calls) == (
        True,
        0,
        [],
    )

    google.source.credentials = credentials
    google.source.save()
    reconcile()
    run_jobs()

    assert stand_in.differences() == []


@pytest.mark.parametrize("is_old_first", [False, True])
def test_an_upgrade_is_never_told_as_an_expiry(google, settle, changes, is_old_first):
    old = google.subscribe("basic")
    settle()
    old.upgrade("pro")
    if is_old_first:
        sync.refresh(google.source, Hint(old.id), Cause(Origin.RECHECK))
    settle()

    assert sorted(kinds(changes)) == ["purchased", "purchased", "replaced"]
    assert row_of(old).recheck_at is None


def test_cancelling_while_on_hold_is_told(google, settle, changes):
    purchase = google.subscribe().fail_to_renew()
    settle()
    purchase.cancel()
    settle()

    assert kinds(changes) == ["purchased", "cancelled"]


def test_a_product_that_is_never_paid_for_is_neither_bought_nor_refunded(
    google, settle, changes, settings
):
    settings.WEBHOOKS = {"PRODUCT_DAYS": {"google": {"pass": 7}}}
    pending = {"purchaseStateContext": {"purchaseState": "PENDING"}, "purchaseCompletionTime": None}
    purchase = google.buy("pass", extra=pending)
    settle()
    reconcile(everything=True)
    assert kinds(changes) == ["updated"]

    purchase.extra["purchaseStateContext"] = {"purchaseState": "CANCELLED"}
    reconcile(everything=True)

    assert kinds(changes) == ["updated", "updated"]
    assert not row_of(purchase).transactions.exists()
