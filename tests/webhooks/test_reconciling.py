import time

import pytest
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import jobs
import webhooks
from jobs.models import Job
from jobs.testing import enqueued, run_jobs
from tests.webhooks.conftest import heard, kinds, reconcile, row_of
from webhooks import queues
from webhooks.apple.api import AppStore
from webhooks.conf import STAND_IN_VARIABLE
from webhooks.models import Change, Cursor, Notification, Rejection, Source, Transaction
from webhooks.reconciling import rechecks, rounds
from webhooks.testing import StandIn, random_history
from webhooks.testing.authority import Authority

HISTORY = "Production/inApps/v1/notifications/history"


def calls(app, path):
    return sum(path in call for call in app.calls)


@pytest.mark.django_db
@pytest.mark.parametrize("store", ["apple", "google"])
@settings(max_examples=settings().max_examples // 5, suppress_health_check=list(HealthCheck))
@given(seed=st.integers(0, 2**32))
def test_shuffled_duplicated_and_dropped_histories_come_out_right(changes, store, seed):
    heard.clear()
    with StandIn(seed=seed) as stand_in, transaction.atomic():
        app = getattr(stand_in, store)()
        for _ in range(4):
            random_history(app, steps=6)

        stand_in.deliver(duplicates=1, shuffle=True, drop=0.2)
        run_jobs()
        # Google has no history to read. Its subscriptions come due within a week, and a purchase
        # whose every notification was lost is known only to its app.
        reconcile(everything=store == "google")
        for token in app.purchases if store == "google" else ():
            if not Notification.objects.filter(original_transaction_id=token).exists():
                webhooks.claim("google", token, customer_id=1)
        run_jobs()

        assert stand_in.differences() == []
        paid = [each.transaction_id for each in changes if each.kind in ("purchased", "renewed")]
        real = Transaction.objects.filter(subscription__environment="Production")
        assert sorted(paid) == sorted(real.values_list("transaction_id", flat=True))
        transaction.set_rollback(True)


@pytest.mark.parametrize("store", ["apple", "google"])
def test_a_dropped_renewal_is_found_and_recorded_as_a_repair(
    request, stand_in, settle, changes, store
):
    purchase = request.getfixturevalue(store).subscribe(days_ago=30.5)
    settle()
    purchase.renew()
    stand_in.take()
    assert not row_of(purchase).is_entitled

    reconcile()

    repair = Change.objects.repairs().get()
    assert (repair.kind, row_of(purchase).is_entitled) == ("renewed", True)
    assert repair.before["expires_at"] < repair.after["expires_at"]
    assert kinds(changes) == ["purchased", "renewed"]


def test_only_subscriptions_near_expiry_or_in_billing_retry_are_rechecked(apple, settle):
    due = [apple.subscribe(days_ago=29.99), apple.subscribe(days_ago=70).fail_to_renew()]
    apple.subscribe()
    apple.subscribe(days_ago=31).cancel().expire()
    apple.subscribe(days_ago=200)
    apple.buy("lifetime")
    settle()

    reconcile()

    asked = [call.rpartition("/")[2] for call in apple.calls if "/subscriptions/" in call]
    assert sorted(asked) == [each.id for each in due]


def test_paging_resumes_at_the_saved_page(stand_in, apple):
    for _ in range(45):
        apple.notify("TEST")
    apple.fail(500, after=2, path=HISTORY)
    reconcile()
    assert Notification.objects.count() == 40
    apple.recover()
    apple.calls.clear()

    rounds.reconcile([apple.source])
    apple.fail(401, after=1, path=HISTORY)
    run_jobs()

    assert Notification.objects.count() == 45


def test_an_expired_page_token_restarts_the_window(apple):
    for _ in range(25):
        apple.notify("TEST")
    apple.fail(400, after=1, times=1, path=HISTORY, body={"errorCode": 4000017})

    reconcile()

    assert (Notification.objects.count(), calls(apple, HISTORY)) == (25, 4)
    assert not Cursor.objects.exclude(error="", page_token="").exists()


def test_a_long_read_takes_turns_and_still_finishes(stand_in, apple, settle, monkeypatch):
    monkeypatch.setattr(queues, "TURN_SECONDS", 0)
    for _ in range(22):
        apple.subscribe(days_ago=30.5).charge("monthly", 30, apple.world.clock())

    reconcile()
    reconcile()

    assert stand_in.differences() == []


def test_history_is_verified_like_a_delivery(stand_in, apple):
    apple.authority = Authority(2)
    apple.subscribe()
    apple.authority = stand_in.authority
    genuine = apple.subscribe()

    reconcile()

    assert Notification.objects.get().original_transaction_id == genuine.id
    assert Rejection.objects.get().reason == "untrusted_chain"


def test_apples_retry_after_is_a_time_in_milliseconds(apple):
    apple.fail(429, headers={"Retry-After": str(int((time.time() + 90) * 1000))})

    with pytest.raises(jobs.RetryLater) as raised:
        AppStore(apple.source, "Production").subscription_statuses("1")

    assert (raised.value.seconds, raised.value.hold) == (pytest.approx(90, abs=20), "group")


def test_a_rate_limited_app_waits_while_others_go_on(stand_in, apple):
    other = stand_in.apple("other")
    for app in (apple, other):
        app.subscribe()
    apple.fail(
        429, times=1, path=HISTORY, headers={"Retry-After": str(int((time.time() + 600) * 1000))}
    )

    rounds.reconcile(Source.objects.all())
    run_jobs(skip_delays=False)
    assert (calls(apple, HISTORY), len(stand_in.differences())) == (1, 1)

    run_jobs()
    assert stand_in.differences() == []


@pytest.mark.django_db(transaction=True)
def test_calls_are_spaced_to_the_stores_limit(apple, settings):
    settings.WEBHOOKS = {"STAND_IN_IS_RATE_LIMITED": True, "APPLE_CALLS_PER_SECOND": 10}
    store, purchase = AppStore(apple.source, "Sandbox"), apple.subscribe(sandbox=True)
    started = time.monotonic()

    store.subscription_statuses(purchase.id)
    store.subscription_statuses(purchase.id)

    assert time.monotonic() - started > 0.9  # The sandbox allows a tenth.


@pytest.mark.parametrize("status", [400, 401, 404, 410, 500])
@pytest.mark.parametrize("store", ["apple", "google"])
def test_a_failed_lookup_never_removes_access(request, settle, store, status):
    app = request.getfixturevalue(store)
    purchase = app.subscribe()
    settle()
    app.fail(status)

    reconcile(everything=True)

    assert calls(app, purchase.id) > 0
    assert row_of(purchase).is_entitled


def test_one_subscription_that_always_fails_does_not_hold_up_the_rest(stand_in, apple, settle):
    purchases = renewed_unseen(apple, settle, 8)
    apple.fail(404, path=purchases[0].id, body={"errorCode": 4040006})

    reconcile()

    assert [row_of(each).is_entitled for each in purchases] == [False] + [True] * 7
    assert row_of(purchases[0]).check_error == "Apple answered 404"


def renewed_unseen(apple, settle, count):
    purchases = [apple.subscribe(days_ago=30.5) for _ in range(count)]
    settle()
    for purchase in purchases:
        purchase.charge("monthly", 30, apple.world.clock())
    return purchases


@pytest.fixture
def one_lane(monkeypatch):
    monkeypatch.setattr(rechecks, "LANES", 1)
    monkeypatch.setattr(rechecks, "_LANE", F("pk") % 1)


def test_many_that_always_fail_do_not_starve_those_behind_them(apple, settle, one_lane):
    *failing, last = renewed_unseen(apple, settle, 7)
    for purchase in failing:
        apple.fail(500, path=purchase.id)

    reconcile()

    assert row_of(last).is_entitled
    assert "6 not rechecked" in Job.objects.get(state="failed").error


def test_an_outage_costs_a_few_calls_and_not_one_for_each_subscription(apple, settle, one_lane):
    renewed_unseen(apple, settle, 12)
    apple.fail(503, path="/subscriptions/")

    rounds.reconcile([apple.source])
    run_jobs(skip_delays=False)

    assert calls(apple, "/subscriptions/") == rechecks.OUTAGE


def test_each_turn_of_a_recheck_goes_on_where_the_last_stopped(
    stand_in, apple, settle, one_lane, monkeypatch
):
    monkeypatch.setattr(queues, "TURN_SECONDS", 0)
    purchases = renewed_unseen(apple, settle, 5)
    apple.fail(500, times=1, path=purchases[0].id)

    reconcile()

    asked = [call.rpartition("/")[2] for call in apple.calls if "/subscriptions/" in call]
    assert asked == [each.id for each in (*purchases, purchases[0])]
    assert stand_in.differences() == []


def test_bad_credentials_leave_one_failed_job_however_many_rounds_pass(apple):
    apple.fail(401, path="Production")

    for _ in range(3):
        reconcile()

    assert Job.objects.filter(state="failed").count() == 1


def test_voided_purchases_are_paged_through(stand_in, google, settle):
    purchases = [google.subscribe() for _ in range(21)]
    stand_in.take()
    for purchase in purchases:
        purchase.refund()

    reconcile()

    assert (calls(google, "voidedpurchases"), stand_in.differences()) == (2, [])
    assert Cursor.objects.get().read_until <= timezone.now()


def test_the_schedule_calls_nobody_without_credentials_or_a_stand_in(stand_in, monkeypatch):
    apps = stand_in.apple(), stand_in.google()
    Source.objects.create(slug="bare", kind="apple", bundle_id="com.example.bare")
    monkeypatch.delenv(STAND_IN_VARIABLE)

    rounds.reconcile_all.enqueue()
    ran = run_jobs()

    assert [job.handler for job in ran] == ["webhooks.reconcile_all"]
    assert ([app.calls for app in apps], enqueued()) == ([[], []], [])


def test_history_is_not_skipped_while_the_source_has_a_mistyped_app_id(apple):
    purchase = apple.subscribe()
    source = Source.objects.filter(pk=apple.source.pk)
    source.update(app_id=apple.source.app_id + 1)

    reconcile()

    cursor = Cursor.objects.get(environment="Production")
    assert "Apple ID" in cursor.error
    assert cursor.read_until == apple.source.created_at
    source.update(app_id=apple.source.app_id)
    reconcile()
    assert row_of(purchase).is_entitled
