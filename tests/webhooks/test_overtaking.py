"""A quiet backfill or import may get to a change first. The host still hears of it, once."""

import time

import pytest
from django.utils import timezone

import webhooks
from jobs.models import Job
from jobs.testing import run_jobs
from tests.webhooks.conftest import command, heard, kinds, on_event, reconcile
from webhooks import processing
from webhooks.models import Change


def start_listening(app):
    """All that has happened in the store so far is from before the source was added."""
    app.world.outbox.clear()
    time.sleep(0.01)  # The stores count in milliseconds.
    app.source.created_at = timezone.now()
    app.source.save()
    time.sleep(0.01)


@pytest.fixture
def move_in(tmp_path):
    def move_in(*purchases):
        (tmp_path / "ids.txt").write_text("\n".join(each.id for each in purchases))
        command("import-subscribers", purchases[0].app.source.slug, tmp_path / "ids.txt")
        run_jobs()

    return move_in


@pytest.mark.parametrize("is_processed", [True, False])
@pytest.mark.parametrize("news", ["delivery", "round", "loud backfill"])
def test_what_a_backfill_overtook_is_announced_when_it_comes(
    stand_in, apple, settle, changes, news, is_processed
):
    webhooks.subscribe(on_event)
    apple.subscribe()
    command("backfill", "apple")
    with pytest.MonkeyPatch.context() as patch:
        if not is_processed:
            patch.setattr(processing, "enqueue", lambda *_: None)
        run_jobs()
    assert heard == []

    if news == "round":
        reconcile()
    elif news == "loud backfill":
        command("backfill", "apple", "--notify")
    else:
        stand_in.deliver()
    command("replay", "apple", "--since", "2020-01-01")
    run_jobs()
    assert len(heard) == 2
    settle(duplicates=2)
    reconcile()

    assert kinds(each for each in heard if isinstance(each, Change)) == ["purchased"]
    assert len(heard) == 2


def test_a_delivery_during_the_backfilled_copy_s_job_is_announced(
    stand_in, apple, changes, monkeypatch
):
    apple.subscribe()
    ask = processing._ask_apple
    monkeypatch.setattr(processing, "_ask_apple", lambda row: stand_in.deliver() and ask(row))

    command("backfill", "apple")
    run_jobs()

    assert kinds(changes) == ["purchased"]


def test_a_round_forwards_what_a_backfill_overtook(stand_in, settings):
    settings.WEBHOOKS = {"FORWARD_URLS": {}}  # So the job fails without calling anybody.
    stand_in.apple(forward_to="old").subscribe()
    command("backfill", "apple")
    run_jobs()

    reconcile()
    stand_in.deliver()

    assert Job.objects.filter(handler="webhooks.forward").count() == 1


@pytest.mark.parametrize("store", ["apple", "google"])
def test_an_import_announces_only_what_happened_since_the_source_was_added(
    request, move_in, settle, changes, store
):
    app = request.getfixturevalue(store)
    old = app.subscribe(days_ago=70).renew().renew().refund(0)
    refunded = app.buy("lifetime")
    start_listening(app)
    refunded.refund()
    new = app.subscribe()

    move_in(old, refunded, new)
    settle()

    told = [(each.subscription.original_transaction_id, each.kind) for each in changes]
    assert told == [(refunded.id, "refunded"), (new.id, "purchased")]


@pytest.mark.parametrize("store", ["apple", "google"])
def test_an_import_does_not_swallow_a_known_subscription_s_cancellation(
    request, move_in, settle, changes, store
):
    purchase = request.getfixturevalue(store).subscribe()
    settle()

    move_in(purchase.cancel())
    settle()

    assert kinds(changes) == ["purchased", "cancelled"]


@pytest.mark.parametrize("may_read_orders", [True, False])
def test_old_upgrades_and_orders_without_a_date_are_no_news(
    google, move_in, changes, may_read_orders
):
    first = google.subscribe(days_ago=70).renew().renew()
    purchases = [first, first.upgrade("yearly"), google.buy("lifetime").refund()]
    google.subscribe(days_ago=40).renew().refund(0)
    start_listening(google)
    if not may_read_orders:
        google.fail(403, path="/orders/")

    move_in(*purchases)
    command("backfill", "google")
    run_jobs()

    assert (google.source.subscriptions.count(), changes) == (4, [])


def test_google_s_backfill_announces_a_new_renewal_that_it_meets_beside_an_old_refund(
    google, move_in, settle, changes
):
    renewing, refunded = google.subscribe(days_ago=60).renew(), google.buy("lifetime")
    start_listening(google)
    move_in(renewing, refunded)
    renewing.refund(0)
    start_listening(google)
    renewing.charge(google.world.clock())
    refunded.refund()

    command("backfill", "google")
    run_jobs()
    settle()
    reconcile()

    told = [(each.subscription.original_transaction_id, each.kind) for each in changes]
    assert told == [(renewing.id, "renewed"), (refunded.id, "refunded")]
