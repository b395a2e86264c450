"""Faults that other people's systems met in production, each as a scenario."""

from itertools import permutations

import pytest
from django.db import connection, transaction

import webhooks
from jobs.testing import run_jobs
from tests.webhooks.conftest import command, kinds, reconcile, row_of
from webhooks.apple import revocation
from webhooks.models import Cursor, Notification, Subscription, Transaction


def counts():
    return [model.objects.count() for model in (Notification, Transaction, Subscription)]


def test_redelivery_while_workers_and_the_store_are_stopped(stand_in, apple):
    apple.subscribe(days_ago=30).renew()
    apple.fail(503)

    assert stand_in.deliver(stand_in.take()[1:], duplicates=5).statuses == {200: 6}
    run_jobs()

    assert (counts(), apple.calls) == ([1, 1, 1], [])


def test_notifications_with_no_transaction(stand_in, apple):
    external = {"externalPurchaseId": "b2", "bundleId": apple.source.bundle_id, "appAppleId": 1234}
    app_transaction = apple.authority.sign(
        {"bundleId": apple.source.bundle_id, "receiptType": "Production"}
    )
    apple.notify("TEST")
    apple.notify("RENEWAL_EXTENSION", "SUMMARY", summary=apple.identity() | {"succeededCount": 5})
    apple.notify("EXTERNAL_PURCHASE_TOKEN", "UNREPORTED", externalPurchaseToken=external)
    apple.notify(
        "RESCIND_CONSENT", appData=apple.identity() | {"signedAppTransactionInfo": app_transaction}
    )

    assert stand_in.deliver(duplicates=1).statuses == {200: 8}

    assert [job.state for job in run_jobs()] == ["succeeded"] * 4
    assert counts() == [4, 0, 0]


def test_sandbox_traffic_reaches_production(apple, settle):
    apple.subscribe("real", id="1000")
    settle()
    before = list(Subscription.objects.values())

    apple.subscribe("tester", id="1000", sandbox=True)
    settle()

    assert list(Subscription.objects.filter(environment="Production").values()) == before
    assert command("subscription", "apple", "1000", "--sandbox")["product_id"] == "tester"
    assert [each.product_id for each in Transaction.objects.sales()] == ["real"]


def test_the_nested_transaction_is_an_old_one(stand_in, apple, settle):
    purchase = apple.subscribe(days_ago=75).renew().renew()
    settle()
    end_of_march = row_of(purchase).access_until
    purchase.notify("CONSUMPTION_REQUEST", index=0).refund(0).reverse_refund(0)
    request, refund, reversal = stand_in.take()

    for order in permutations([request, refund, reversal]):
        with transaction.atomic():
            for count, parcel in enumerate(order, start=1):
                settle([parcel])
                shown = command("subscription", "apple", purchase.id)
                is_refunded = refund in order[:count] and reversal not in order[:count]
                assert [each["refunded"] for each in shown["transactions"]] == [
                    is_refunded,
                    False,
                    False,
                ]
                assert (shown["entitled"], shown["expires_at"]) == (True, end_of_march.isoformat())
            transaction.set_rollback(True)


def test_retries_never_come(stand_in, apple, settle, changes):
    for _ in range(45):
        apple.subscribe()
    undelivered = stand_in.take()

    reconcile()
    assert sum("Production" in call for call in apple.calls) == 3
    assert counts() == [45, 45, 45]

    reconcile()
    settle(undelivered[:1])
    assert (counts(), len(changes)) == ([45, 45, 45], 45)
    assert Notification.objects.filter(duplicates__gt=0).count() == 1


def test_a_revocation_check_outage(stand_in, pinned, settle, changes):
    pinned.subscribe()
    parcels = stand_in.take()
    stand_in.authority.responder = "down"

    assert stand_in.deliver(parcels).statuses == {200: 1}
    [job] = run_jobs(skip_delays=False)
    assert (job.is_finished, counts()) == (False, [1, 0, 0])

    stand_in.authority.responder = "good"
    revocation._answers.clear()
    settle(parcels)
    assert (counts(), kinds(changes)) == ([1, 1, 1], ["purchased"])


def test_an_unreleased_app_gets_401_from_production(stand_in, settle):
    apps = [stand_in.apple(slug) for slug in ("first", "second", "third")]
    paying = apps[1].subscribe()
    settle()
    reconcile()
    cursor = Cursor.objects.get(source=apps[1].source, environment="Production")
    apps[1].fail(401, path="Production")
    for app, sandbox in zip(apps, [False, True, False], strict=True):
        app.subscribe(sandbox=sandbox)

    reconcile()

    failing = Cursor.objects.exclude(error="").get()
    assert (failing, failing.read_until) == (cursor, cursor.read_until)
    assert "never been released" in failing.error
    assert row_of(paying).is_entitled
    assert stand_in.differences() == []


@pytest.mark.django_db(transaction=True)
def test_a_purchase_arrives_while_the_database_is_down(
    stand_in, apple, settle, monkeypatch, tmp_path
):
    purchase = apple.buy("lifetime")
    parcels = stand_in.take()

    with monkeypatch.context() as down:
        connection.close()
        down.setitem(connection.settings_dict, "HOST", str(tmp_path))
        down.setitem(connection.settings_dict, "ATOMIC_REQUESTS", True)
        assert stand_in.deliver(parcels).statuses == {503: 1}
    settle(parcels)

    assert counts() == [1, 1, 1]
    assert webhooks.claim("apple", purchase.signed_transaction(), customer_id=1).is_entitled
    with pytest.raises(webhooks.AlreadyClaimed):
        webhooks.claim("apple", purchase.signed_transaction(), customer_id=2)


def test_a_failed_lookup_does_not_downgrade_a_paying_user(stand_in, google, settle):
    purchase = google.subscribe(days_ago=29)
    settle()
    purchase.renew()
    google.fail(503)

    stand_in.deliver()
    [job] = run_jobs(skip_delays=False)
    assert (job.is_finished, row_of(purchase).is_entitled) == (False, True)

    google.recover()
    run_jobs()
    assert counts()[1:] == [2, 1]
    assert Transaction.objects.filter(transaction_id__endswith="..0").exists()
    assert stand_in.differences() == []


def test_subscription_id_is_missing(stand_in, google, settle):
    purchase = google.subscribe("from-line-items")
    stand_in.take()
    google.notify(
        subscriptionNotification={
            "version": "1.0",
            "notificationType": 4,
            "purchaseToken": purchase.id,
        }
    )

    settle()

    assert row_of(purchase).product_id == "from-line-items"


def test_a_dead_token_does_not_block_the_account(google, settle):
    dead = google.subscribe("old", days_ago=95, account_token="ann")
    google.subscribe("current", account_token="ann")
    settle()
    dead.is_gone = True

    assert {job.state for job in reconcile()} == {"succeeded"}
    google.calls.clear()
    reconcile()

    assert (row_of(dead).state, row_of(dead).recheck_at) == ("expired", None)
    assert not any(dead.id in call for call in google.calls)
    assert [each.product_id for each in webhooks.entitlements("google", account_token="ann")] == [
        "current"
    ]


@pytest.mark.parametrize("store", ["apple", "google"])
def test_the_store_recovers_a_payment_on_day_40(request, stand_in, settle, store):
    app = request.getfixturevalue(store)
    purchase = app.subscribe(days_ago=70).fail_to_renew()
    settle()
    reconcile()
    assert (row_of(purchase).state, row_of(purchase).is_entitled) == ("billing_retry", False)

    purchase.renew()
    stand_in.take()
    getattr(app, "history", []).clear()
    reconcile()

    assert row_of(purchase).is_entitled
