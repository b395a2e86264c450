import json
import threading
from uuid import UUID

import pytest
from django.db import IntegrityError, connection
from django.test import Client

from jobs.models import Job
from jobs.testing import enqueued
from webhooks import processing
from webhooks.models import Notification, Rejection, Subscription
from webhooks.testing.authority import Authority


def post(client, body, path="/webhooks/apple/"):
    return client.post(path, body, "application/json")


@pytest.mark.parametrize("path", ["/webhooks/apple/", "/webhooks/apple"])
def test_a_notification_is_stored_raw_with_its_job(stand_in, apple, path):
    purchase = apple.subscribe()
    [parcel] = stand_in.take()

    response = post(Client(enforce_csrf_checks=True), parcel.body, path)

    stored, [job] = Notification.objects.with_job().get(), enqueued()
    assert (response.status_code, response.json()) == (200, {"status": "accepted"})
    assert (bytes(stored.body), stored.job_id) == (parcel.body, job.pk)
    assert stored.original_transaction_id == purchase.id
    assert stored.notification_uuid == UUID(stored.event_id)
    assert purchase.id in job.key
    assert stored.event_id in job.key


def test_a_duplicate_is_acknowledged_and_counted(stand_in, apple, settle):
    apple.subscribe()
    parcels = stand_in.take()

    settle(parcels, duplicates=2)
    settle(parcels)

    assert Notification.objects.get().duplicates == 3
    assert Job.objects.count() == 1


def test_nothing_is_stored_if_the_job_cannot_be(stand_in, apple, monkeypatch):
    apple.subscribe()
    monkeypatch.setattr(processing, "enqueue", lambda *_: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        stand_in.deliver()

    assert not Notification.objects.exists()


def test_the_database_itself_refuses_a_second_copy(apple, settle):
    apple.notify("TEST")
    settle()
    copy = Notification.objects.get()
    copy.pk = None

    with pytest.raises(IntegrityError):
        copy.save()


@pytest.mark.django_db(transaction=True)
def test_simultaneous_deliveries_make_one_row_and_one_job(stand_in, apple):
    apple.subscribe()
    [parcel] = stand_in.take()
    together, answers = threading.Barrier(8), []

    def deliver():
        together.wait()
        answers.append(post(Client(), parcel.body).json()["status"])
        connection.close()

    threads = [threading.Thread(target=deliver) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert sorted(answers) == ["accepted"] + ["duplicate"] * 7
    assert (Notification.objects.get().duplicates, Job.objects.count()) == (7, 1)


def test_one_tenant_cannot_block_another_with_the_same_ids(stand_in, settle):
    for app in (stand_in.apple("first"), stand_in.apple("second")):
        stand_in.world.random.seed(7)
        app.subscribe(id="1000")

    settle(duplicates=1)

    rows = Notification.objects.values_list("source__slug", "duplicates", "event_id")
    [first, second] = rows.order_by("pk")
    assert (first[:2], second[:2], first[2]) == (("first", 1), ("second", 1), second[2])
    assert stand_in.differences() == []


def test_unknown_types_fields_and_containers_are_kept(apple, settle):
    apple.notify("INVENTED_NEXT_YEAR", "SURPRISE", data=apple.identity(), extra={"a": 1})
    apple.notify("UNCLAIM_SEATS", unclaimInfo=apple.identity() | {"originalTransactionId": "77"})

    settle()

    rows = Notification.objects.exclude(processed_at=None).order_by("pk")
    assert [(row.label, row.original_transaction_id) for row in rows] == [
        ("INVENTED_NEXT_YEAR.SURPRISE", ""),
        ("UNCLAIM_SEATS", "77"),
    ]
    assert not Subscription.objects.exists()


def signed(authority, **data):
    return json.dumps({"signedPayload": authority.sign({"notificationType": "TEST", "data": data})})


REFUSALS = {
    "not JSON": ("malformed", lambda app: "signedPayload=x"),
    "a list": ("malformed", lambda app: "[]"),
    "deep": ("malformed", lambda app: "[" * 100_000),
    "version 1": ("malformed", lambda app: '{"notification_type": "INITIAL_BUY"}'),
    "no JWS": ("malformed", lambda app: '{"signedPayload": "é.b.c"}'),
    "huge": ("too_large", lambda app: " " * 3_000_000),
    "stranger": ("untrusted_chain", lambda app: signed(Authority(2), **app.identity())),
    "altered": (
        "bad_signature",
        lambda app: signed(app.authority, **app.identity())[:-9] + 'AAAAAAA"}',
    ),
    "bundle": (
        "wrong_app",
        lambda app: signed(app.authority, **app.identity() | {"bundleId": "x"}),
    ),
    "app id": (
        "wrong_app",
        lambda app: signed(app.authority, **app.identity() | {"appAppleId": 9}),
    ),
    "Xcode": ("wrong_environment", lambda app: signed(app.authority, **app.identity("Xcode"))),
    "local": (
        "wrong_environment",
        lambda app: signed(app.authority, **app.identity("LocalTesting")),
    ),
    "nested": (
        "untrusted_chain",
        lambda app: signed(
            app.authority, **app.identity(), signedTransactionInfo=Authority(2).sign(app.identity())
        ),
    ),
    "mixed up": (
        "malformed",
        lambda app: signed(
            app.authority,
            **app.identity(),
            signedTransactionInfo=app.subscribe().signed_transaction(),
            signedRenewalInfo=app.subscribe().signed_state()["signedRenewalInfo"],
        ),
    ),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_bad_request_stores_nothing_and_is_counted(client, apple, case):
    reason, body = REFUSALS[case]

    responses = [post(client, body(apple)) for _ in range(2)]

    assert {each.status_code for each in responses} == {413 if reason == "too_large" else 400}
    assert list(Rejection.objects.values_list("reason", "count")) == [(reason, 2)]
    assert not Notification.objects.exists()
    assert not enqueued()


def test_by_default_only_apples_root_is_trusted(stand_in):
    stand_in.apple(root_certificate="").subscribe()

    assert stand_in.deliver().statuses == {400: 1}
    assert Rejection.objects.get().last_message == "The chain does not end in Apple's root."


def test_only_posts_to_active_sources_are_served(client, stand_in):
    stand_in.apple(is_active=False).subscribe()

    assert stand_in.deliver().statuses == {404: 1}
    assert post(client, "{}", "/webhooks/nobody").status_code == 404
    assert client.get("/webhooks/apple/").status_code == 405


def test_a_site_that_requires_login_still_receives(stand_in, apple, settings):
    settings.MIDDLEWARE = [
        *settings.MIDDLEWARE,
        "django.contrib.auth.middleware.LoginRequiredMiddleware",
    ]
    apple.subscribe()

    assert stand_in.deliver().statuses == {200: 1}
