import json
import time
from unittest.mock import Mock

import pytest
from django.core.management import CommandError
from django.core.wsgi import get_wsgi_application

import jobs
from jobs.models import Job
from jobs.testing import run_jobs
from jobs.testing.server import serve
from tests.plans import no_scan_of_jobs
from tests.support import manage
from tests.webhooks.conftest import command, command_text
from webhooks.commands import watch
from webhooks.commands.watch import Watch
from webhooks.conf import check_settings
from webhooks.models import Source, Subscription
from webhooks.testing import random_history

pytestmark = pytest.mark.django_db

FLEET = """Slug,Name,Bundle ID,Apple App ID,Package name,Push account,Push audience,Locale
gym,Gym,com.acme.gym,11,com.acme.gym,push@example.com,https://example.com/,en
cafe,Café,com.acme.cafe,22,com.acme.cafe,,,fr
"""


@pytest.mark.parametrize("form", ["der", "pem"])
def test_a_source_works_with_nothing_else_configured(stand_in, settle, tmp_path, form):
    app, root = stand_in.apple("acme"), tmp_path / "root"
    app.source.delete()
    root.write_bytes(app.authority.root.der if form == "der" else app.authority.root_pem.encode())

    said = command_text(
        "add", "apple", "acme", "--bundle-id", app.source.bundle_id, "--root-cert", root
    )
    purchase = app.subscribe(days_ago=40).renew().refund(0)
    settle()

    shown = command("subscription", "acme", purchase.id)
    assert "POST /webhooks/acme/" in said
    assert "revocation and strict X.509 checks are off" in said
    assert (shown["entitled"], shown["product_id"]) == (True, "monthly")
    assert [(each["transaction_id"], each["refunded"]) for each in shown["transactions"]] == [
        (purchase.id, True),
        (purchase.current["transactionId"], False),
    ]
    assert "monthly: entitled until" in command_text("subscription", "acme", purchase.id)
    assert command("sources")["sources"][0]["last_received_at"]


def test_adding_again_changes_nothing_unless_asked():
    add = ["add", "apple", "acme", "--bundle-id", "com.acme"]
    assert [command(*add)["result"] for _ in range(2)] == ["added", "unchanged"]

    with pytest.raises(CommandError, match="--update"):
        command(*add, "--app-id", "5")
    command("add", "apple", "acme", "--app-id", "5", "--update")

    assert Source.objects.values_list("bundle_id", "app_id").get() == ("com.acme", 5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("add apple acme", "needs its bundle id"),
        ("add apple a/b --bundle-id com.a", "slug"),
        ("add apple acme --bundle-id com.a --app-id -1", "app_id"),
        ("add apple acme --bundle-id com.a --credentials key", "needs its issuer id"),
        ("add apple acme --bundle-id com.a --root-cert missing.cer", "cannot be read"),
        (f"add apple acme --bundle-id com.a --root-cert {__file__}", "not a certificate"),
        ("add apple acme --bundle-id com.a --forward-to http://127.0.0.1/", "FORWARD_URLS"),
        ("add google acme --package-name com.a", "needs its push account"),
        ("add stripe acme --secret whsec_abc", "secret's name instead"),
        ("subscription nobody 1", "no source 'nobody'"),
        ("reconcile", "No source has credentials"),
        ("replay acme", "Say which"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, cause):
    with pytest.raises(CommandError, match=cause):
        command(*arguments.split())

    assert not Source.objects.exists()


def test_a_missing_subscription_says_where_it_might_be(stand_in, apple):
    purchase = apple.subscribe(sandbox=True)
    stand_in.deliver()
    with pytest.raises(CommandError, match="not processed yet"):
        command("subscription", "apple", purchase.id)

    run_jobs()
    with pytest.raises(CommandError, match="Pass --sandbox"):
        command("subscription", "apple", purchase.id)


def test_the_fleet_can_be_imported_again_after_a_change(tmp_path):
    path = tmp_path / "fleet.csv"
    path.write_text(FLEET)
    assert len(command("import-sources", path, "--dry-run")["sources"]) == 3
    assert not Source.objects.exists()
    command("import-sources", path)
    Source.objects.update(sandbox_grants_access=True)

    path.write_text(FLEET.replace(",22,", ",23,"))

    assert command("import-sources", path)["sources"] == {
        "gym": "unchanged",
        "gym-play": "unchanged",
        "cafe": "updated",
    }
    assert Source.objects.get(sandbox_grants_access=True, app_id=23).name == "Café"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("gym,Again,com.b", "line 4: the source gym appears twice"),
        ("x,X,com b", "line 4: bundle_id"),
    ],
)
def test_one_bad_row_imports_nothing(tmp_path, line, cause):
    (tmp_path / "fleet.csv").write_text(FLEET + line)

    with pytest.raises(CommandError, match=cause):
        command("import-sources", tmp_path / "fleet.csv")

    assert not Source.objects.exists()


def test_an_option_of_another_kind_of_source_is_refused(db):
    with pytest.raises(CommandError, match="App Store takes no signing secrets"):
        command("add", "apple", "acme", "--bundle-id", "com.acme", "--secret", "acme-iap")

    assert not Source.objects.exists()


def test_check_tries_each_credential(apple, google, monkeypatch):
    monkeypatch.setenv("WAYBILL_SECRET_SHOP", "private")
    command("add", "stripe", "shop", "--secret", "shop")
    assert [each["ok"] for each in command("check")["checks"]] == [True] * 4

    apple.fail(401, path="Production")
    monkeypatch.setenv("WAYBILL_SECRET_STAND_IN_GOOGLE", "private")
    monkeypatch.delenv("WAYBILL_SECRET_SHOP")
    with pytest.raises(CommandError, match="3 of 4 checks failed"):
        command("check")


def test_replay_rebuilds_lost_rows(stand_in, apple, settle):
    purchase = apple.subscribe().cancel()
    settle()
    Subscription.objects.all().delete()

    assert command("replay", "apple", "--subscription", purchase.id) == {"replayed": 2, "pruned": 0}
    run_jobs()

    assert stand_in.differences() == []


def test_waiting_for_a_round_reports_the_lookups_that_the_store_refused(apple, settle, monkeypatch):
    monkeypatch.setattr(Watch, "wait", lambda *_: run_jobs())
    purchase = apple.subscribe(days_ago=31)
    settle()
    apple.fail(404, path=purchase.id)

    with pytest.raises(CommandError, match="Problems: 1"):
        command("reconcile", "--wait")


@pytest.fixture
def waiting(monkeypatch):
    """Jobs run whenever `--wait` pauses, and only then."""
    monkeypatch.setattr(jobs, "has_worker", lambda _: True)
    monkeypatch.setattr(watch, "time", Mock(monotonic=time.monotonic, sleep=lambda _: run_jobs()))


@pytest.mark.parametrize("is_under_way", [False, True])
def test_waiting_scans_no_finished_jobs_and_takes_in_a_round_under_way(
    apple, waiting, is_under_way
):
    apple.subscribe()
    if is_under_way:
        command("reconcile")

    with no_scan_of_jobs():
        assert command("reconcile", "--wait")["changes"] == 1


def test_waiting_covers_the_jobs_of_notifications_that_were_stored_before(stand_in, apple, waiting):
    apple.subscribe()
    stand_in.deliver()

    watch.Watch([apple.source], []).wait(print)

    assert stand_in.differences() == []


def test_a_mistyped_setting_is_reported(settings):
    settings.WEBHOOKS = {"RECONCILE": 5, "FORWARD_URLS": "http://127.0.0.1/", "MAX_BODY_BYTES": 9}

    assert [each.msg for each in check_settings()] == [
        "WEBHOOKS has no RECONCILE.",
        "WEBHOOKS cannot have this FORWARD_URLS.",
    ]


@pytest.mark.parametrize(
    ("given", "problems"),
    [
        ({"PRODUCT_DAYS": {"acme": {"season": 90, "coins": 0}}}, 0),
        ({"PRODUCT_DAYS": {"season": 90}}, 1),
        ({"PRODUCT_DAYS": {"acme": {"season": "90"}}}, 1),
        ({"PRODUCT_DAYS": {"acme": {"season": -1}}}, 1),
        ({"FORWARD_URLS": {"old": None}}, 1),
        ({"APPLE_ROOT_FINGERPRINTS": ["63:34:3A"]}, 1),
    ],
)
def test_a_setting_is_checked_to_its_depth(settings, given, problems):
    settings.WEBHOOKS = given

    assert len(check_settings()) == problems


@pytest.mark.django_db(transaction=True)
def test_real_workers_repair_a_load_delivered_over_http(stand_in, apple, google):
    google.subscribe(days_ago=40).renew()
    with serve(get_wsgi_application()) as stand_in.site:
        stand_in.deliver(duplicates=3, threads=4)
        for _ in range(15):
            random_history(apple)
        report = stand_in.deliver(duplicates=2, shuffle=True, drop=0.2, threads=4)
        assert command("test", "apple", "--sandbox") == {"result": "SUCCESS"}

    outcome = json.loads(manage("webhooks", "reconcile", "--wait", "--json").stdout)

    assert not Job.objects.filter(attempts__gt=1).values_list("handler", "error")
    assert (set(report.statuses), outcome["problems"]) == ({200}, [])
    assert outcome["changes"] > 0
    assert stand_in.differences() == []
