import hmac
from datetime import timedelta

import pytest
from django.utils import timezone

import jobs
import webhooks
from jobs.testing import run_jobs
from tests.webhooks.conftest import command, heard, on_event
from webhooks import pruning
from webhooks.models import Notification, Source, Subscription

BODY = b'{"action": "opened", "email": "ann@example.com"}'


@pytest.fixture
def send(db, client, monkeypatch):
    """Post an event to a GitHub source, whose signature never goes stale."""
    monkeypatch.setenv("WAYBILL_SECRET_HUB", "private")
    Source.objects.create(slug="hub", kind="github", signing_secrets="hub")

    def send(event_id):
        headers = {
            "X-Hub-Signature-256": "sha256=" + hmac.digest(b"private", BODY, "sha256").hex(),
            "X-GitHub-Delivery": event_id,
            "X-GitHub-Event": "issues",
        }
        return client.post("/webhooks/hub/", BODY, "application/json", headers=headers).json()

    return send


def prune_after(days):
    then = timezone.now() - timedelta(days=days)
    Notification.objects.update(received_at=then)
    Notification.objects.exclude(processed_at=None).update(processed_at=then)
    pruning.prune_payloads()


def kept():
    return [each.event_id for each in Notification.objects.order_by("pk") if each.body]


@pytest.mark.parametrize(
    ("given", "days", "left"),
    [
        ({}, 89, 3),
        ({}, 91, 0),
        ({"KEEP_PAYLOADS_DAYS": 7}, 8, 0),
        ({"KEEP_PAYLOADS_DAYS": None}, 9000, 3),
    ],
)
def test_payloads_are_dropped_once_they_are_old(send, settings, monkeypatch, given, days, left):
    settings.WEBHOOKS = given
    monkeypatch.setattr(pruning, "BATCH", 2)
    for event_id in "abc":
        send(event_id)
    run_jobs()

    prune_after(days)

    assert (Notification.objects.count(), len(kept())) == (3, left)


def test_a_repeat_of_a_pruned_event_is_still_a_duplicate(send):
    webhooks.subscribe(on_event)
    send("a")
    run_jobs()
    prune_after(91)

    assert send("a") == {"status": "duplicate"}
    assert (run_jobs(), len(heard), kept()) == ([], 1, [])


def test_an_event_that_is_not_processed_yet_keeps_its_payload(send):
    send("a")

    prune_after(400)

    assert kept() == ["a"]


def test_subscriptions_can_be_rebuilt_however_old_their_notifications(
    stand_in, apple, google, settle
):
    for app in (apple, google):
        app.subscribe(days_ago=40).renew().refund(0)
    apple.notify("TEST")
    settle()
    prune_after(4000)
    Subscription.objects.all().delete()

    for slug in ("apple", "google"):
        command("replay", slug, "--since", "2000-01-01")
    run_jobs()

    assert stand_in.differences() == []
    assert len(kept()) == Notification.objects.count()


def test_a_pruned_event_says_so_wherever_its_payload_is_wanted(send, admin_client):
    send("a")
    run_jobs()
    prune_after(91)
    pruned = Notification.objects.get()

    page = admin_client.get(f"/admin/webhooks/notification/{pruned.pk}/change/").text

    assert "The payload was pruned" in page
    assert ">Replay<" not in page
    assert command("replay", "hub", "--since", "2000-01-01") == {"replayed": 0, "pruned": 1}
    with pytest.raises(jobs.PermanentError, match="KEEP_PAYLOADS_DAYS"):
        webhooks.event(pruned.pk)
