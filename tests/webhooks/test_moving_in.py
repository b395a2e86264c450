from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

import webhooks
from jobs.models import Job
from jobs.testing import run_jobs
from jobs.testing.server import serve
from tests.webhooks.conftest import command, heard, kinds, on_event, reconcile
from webhooks.models import Change, Cursor, ImportItem, Notification
from webhooks.receiving import intake
from webhooks.testing.app import DAY, wall_clock


@pytest.fixture
def file(tmp_path):
    def file(*lines):
        (tmp_path / "subscribers.csv").write_text("\n".join(lines))
        return tmp_path / "subscribers.csv"

    return file


@pytest.mark.parametrize("store", ["apple", "google"])
def test_an_import_is_checked_against_the_store_and_is_quiet(
    request, stand_in, file, changes, store
):
    app = request.getfixturevalue(store)
    old = app.subscribe(days_ago=700)
    for _ in range(23):
        old.renew()
    lifetime, tester = app.buy("lifetime"), app.subscribe(sandbox=True)
    app.source.created_at = timezone.now()
    app.source.save()
    path = file(
        "User ID;Transaction ID", f"7;{old.id}", f"7;{lifetime.id}", f";{tester.id}", "8;404"
    )

    assert command("import-subscribers", store, path) == {"listed": 4, "queued": 4}
    run_jobs()

    assert stand_in.differences() == []
    assert [each.product_id for each in webhooks.entitlements(store, customer_id=7)] == [
        "monthly",
        "lifetime",
    ]
    assert ImportItem.objects.get(state="refused").identifier == "404"
    assert changes == []


def test_an_interrupted_import_goes_on_where_it_stopped(stand_in, apple, file, changes):
    path = file(*[apple.subscribe().id for _ in range(6)])
    apple.fail(401, after=8)
    command("import-subscribers", "apple", path, "--notify")
    run_jobs()
    apple.recover()
    apple.calls.clear()

    assert command("import-subscribers", "apple", path, "--notify") == {"listed": 6, "queued": 2}
    run_jobs()

    assert (stand_in.differences(), len(apple.calls)) == ([], 4)
    assert kinds(changes) == ["purchased"] * 6


def test_an_id_that_always_fails_does_not_hold_up_the_rest_of_an_import(apple, file):
    first, second = apple.subscribe(), apple.subscribe()
    apple.fail(500, path=first.id)

    command("import-subscribers", "apple", file(first.id, second.id))
    run_jobs()

    assert list(ImportItem.objects.order_by("pk").values_list("state", "error")) == [
        ("waiting", "Apple answered 500"),
        ("imported", ""),
    ]
    assert Job.objects.get().state == "failed"


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["1000", "2.00000E+15"], "line 2: .* format the column as text"),
        (["transaction_id,customer_id", "1000,a", "1000,b"], "line 3: .* another customer"),
        (["1000,a"], "Name every column"),
        (["transaction_id"], "lists no transaction ids"),
    ],
)
def test_a_bad_file_imports_nothing(apple, file, lines, cause):
    with pytest.raises(CommandError, match=cause):
        command("import-subscribers", "apple", file(*lines))

    assert not ImportItem.objects.exists()


@pytest.mark.parametrize(("flags", "told"), [([], 0), (["--notify"], 2)])
def test_a_backfill_reads_older_history_and_is_quiet_unless_asked(apple, changes, flags, told):
    webhooks.subscribe(on_event)
    apple.source.created_at = timezone.now()
    apple.source.save()
    purchase = buy_long_ago(apple, 100, 20)
    reconcile()
    assert not Notification.objects.exists()

    backfill(50, *flags)
    run_jobs()

    assert apple.source.subscriptions.get().original_transaction_id == purchase.id
    assert (len(heard), Change.objects.repairs().count()) == (told, 0)


def buy_long_ago(app, *days):
    for days_ago in days:
        app.world.clock = lambda days_ago=days_ago: wall_clock() - days_ago * DAY
        purchase = app.subscribe()
    app.world.clock = wall_clock
    return purchase


def backfill(days, *flags):
    command("backfill", "apple", "--since", (timezone.now() - timedelta(days=days)).date(), *flags)


@pytest.mark.parametrize("days", [(120, 50), (50, 120)])
@pytest.mark.parametrize("flags", [[], ["--notify"]])
def test_two_backfills_at_once_each_start_at_their_own_date(stand_in, apple, days, flags):
    buy_long_ago(apple, 100, 20)

    backfill(days[0])
    backfill(days[1], *flags)
    run_jobs()

    assert stand_in.differences() == []
    assert not Cursor.objects.exists()


def test_a_backfill_that_starts_in_the_middle_of_another_moves_nothing(
    stand_in, apple, monkeypatch
):
    buy_long_ago(apple, 100, 20)
    waiting, accept = [120], intake.accept

    def interrupt(*args, **kwargs):
        if waiting:
            backfill(waiting.pop())
        return accept(*args, **kwargs)

    monkeypatch.setattr(intake, "accept", interrupt)
    backfill(50)
    run_jobs()

    assert stand_in.differences() == []


def test_a_failed_backfill_shows_until_one_has_read_as_far_back(apple):
    def problems_after(*arguments):
        command("backfill", "apple", *arguments)
        run_jobs()
        return len(command("sources")["sources"][0]["problems"])

    apple.fail(401, times=1, path="Production")

    assert problems_after() == 1
    assert problems_after("--since", timezone.now().date()) == 1
    assert problems_after() == 0


def test_a_first_renewal_does_not_announce_payments_from_before_we_listened(
    stand_in, google, settle, changes
):
    google.source.created_at = timezone.now() - timedelta(days=10)
    google.source.save()
    google.subscribe(days_ago=95).renew().renew().renew()

    settle(stand_in.take()[-1:])

    assert kinds(changes) == ["renewed"]


def test_raw_notifications_are_forwarded_until_the_old_system_takes_them(
    stand_in, settle, settings
):
    answers, received = ["500 Down", "404 Deploying"], []

    def old_system(environ, start):
        body = environ["wsgi.input"].read()
        if not answers:
            received.append((environ["PATH_INFO"], body))
        start(answers.pop() if answers else "200 OK", [("Content-Length", "0")])
        return []

    with serve(old_system) as url:
        settings.WEBHOOKS = {"FORWARD_URLS": {"old": url + "/hooks/{bundle_id}"}}
        stand_in.apple(forward_to="old").subscribe().cancel()
        parcels = stand_in.take()
        settle(parcels[:1], duplicates=2)
        reconcile()

    assert received == [("/hooks/com.example.apple", parcel.body) for parcel in parcels]


def test_a_delivery_that_a_backfill_overtook_is_still_forwarded(stand_in, settings):
    settings.WEBHOOKS = {"FORWARD_URLS": {"old": "http://old.invalid/"}}
    stand_in.apple(forward_to="old").subscribe()
    command("backfill", "apple")
    run_jobs()
    forwards = Job.objects.filter(handler="webhooks.forward")
    assert (Notification.objects.get().origin, forwards.count()) == ("backfill", 0)

    stand_in.deliver(duplicates=2)

    assert forwards.count() == 1


def test_an_import_by_an_old_transaction_id_keeps_its_customer(apple, file):
    purchase = apple.subscribe(account_token="first", days_ago=70).renew()
    purchase.account_token = "second"
    middle = purchase.renew().transactions[1]["transactionId"]

    command("import-subscribers", "apple", file("transaction_id,customer_id", f"{middle},7"))
    run_jobs()

    assert apple.source.subscriptions.get().customer_id == "7"
