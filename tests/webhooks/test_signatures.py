import base64
import hmac
import time
from urllib.parse import urlencode

import pytest
from django.core.exceptions import ImproperlyConfigured

import webhooks
from jobs.testing import run_jobs
from tests.webhooks.conftest import heard, on_event
from webhooks import processing
from webhooks.models import Notification, Rejection, Source
from webhooks.receiving import signatures

pytestmark = pytest.mark.django_db

OLD, NEW = "whsec_b2xkIG9sZCBvbGQ=", "whsec_bmV3IG5ldyBuZXc="
BODY = b'{"id": "e1", "type": "paid", "data": {"id": "e1", "type": "paid"}}'
KINDS = ["standard", "stripe", "github", "app-store-connect"]


@pytest.fixture
def add(monkeypatch):
    def add(kind, *values, slug=None):
        names = [f"{slug or kind}-{number}" for number in range(len(values))]
        for name, value in zip(names, values, strict=True):
            monkeypatch.setenv(f"WAYBILL_SECRET_{name.upper().replace('-', '_')}", value)
        return Source.objects.create(slug=slug or kind, kind=kind, signing_secrets=" ".join(names))

    return add


@pytest.fixture
def send(client):
    def send(source, secret, body=BODY, *, age=0, signed=None):
        at, signed = int(time.time()) - age, signed or body
        mac = hmac.digest(secret.encode(), signed, "sha256").hex()
        stripe = hmac.digest(secret.encode(), f"{at}.".encode() + signed, "sha256").hex()
        standard = hmac.digest(
            base64.b64decode(secret[6:]), f"e1.{at}.".encode() + signed, "sha256"
        )
        headers = {
            "webhook-id": "e1",
            "webhook-timestamp": str(at),
            "webhook-signature": f"v1,AAAA v1,{base64.b64encode(standard).decode()}",
            "Stripe-Signature": f"t={at},v1=00,v1={stripe},v0=00",
            "X-Hub-Signature-256": f"sha256={mac}",
            "X-GitHub-Delivery": "e1",
            "X-GitHub-Event": "paid",
            "X-Apple-Signature": f"hmacsha256={mac}",
        }
        return client.post(source.path, body, "application/json", headers=headers).status_code

    return send


@pytest.mark.parametrize(
    ("kind", "secret", "body", "headers", "now"),
    [
        (
            "standard",
            "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
            b'{"test": 2432232314}',
            {
                "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
                "webhook-timestamp": "1614265330",
                "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
            },
            1614265330,
        ),
        (
            "stripe",
            "whsec_test_secret",
            b'{"id":"evt_1","object":"event"}',
            {
                "Stripe-Signature": "t=1700000000,v1="
                "0c8670ed117751cc551a20e35839447075c42800ea3cf3e8a2fbda99cd1e6edd"
            },
            1700000000,
        ),
        (
            "github",
            "It's a Secret to Everybody",
            b"Hello, World!",
            {
                "X-Hub-Signature-256": "sha256="
                "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
            },
            0,
        ),
        (
            "app-store-connect",
            "This is my secret",
            b"Hello, World!",
            {
                "X-Apple-Signature": "hmacsha256="
                "7f062172b01cb00b53ca068614674a3d982a34062a0f5d37687d5e3377e54657"
            },
            0,
        ),
    ],
    ids=KINDS,
)
def test_known_signatures_pass(client, add, monkeypatch, kind, secret, body, headers, now):
    source = add(kind, secret)
    monkeypatch.setattr(signatures, "TOLERANCE_SECONDS", time.time() - now + 60)

    genuine = client.post(source.path, body, "application/json", headers=headers).json()
    altered = client.post(source.path, body + b" ", "application/json", headers=headers).json()

    # Two of the vectors sign a greeting, which gets past the signature and is then no event.
    not_an_event = {"error": "malformed", "detail": "The body is not JSON."}
    assert genuine == ({"status": "accepted"} if now else not_an_event)
    assert altered["error"] == "bad_signature"


@pytest.mark.parametrize("kind", KINDS)
def test_either_secret_works_during_a_rotation(add, send, kind):
    source = add(kind, OLD, NEW)

    assert [send(source, secret) for secret in (OLD, NEW, "whsec_AAAA")] == [200, 200, 400]
    assert send(source, NEW, signed=b"{}") == 400
    assert Notification.objects.values_list("type", "duplicates").get() == ("paid", 1)


@pytest.mark.parametrize("kind", KINDS)
def test_without_a_secret_the_sender_is_told_to_retry(add, send, kind):
    assert send(add(kind, ""), OLD) == 503
    assert Rejection.objects.get().reason == "cannot_verify"


@pytest.mark.parametrize("kind", ["standard", "stripe"])
def test_a_recording_cannot_be_replayed_later(add, send, kind):
    source = add(kind, OLD)

    assert [send(source, OLD, age=age) for age in (400, -400, 200)] == [400, 400, 200]


def test_github_may_post_a_form(add, send):
    webhooks.subscribe(on_event, types="paid.opened")

    send(
        add("github", OLD), OLD, urlencode({"payload": '{"action": "opened", "a": "é b"}'}).encode()
    )
    run_jobs()

    assert [event.payload["a"] for event in heard] == ["é b"]


def test_the_size_limit_is_a_setting(add, send, settings):
    settings.WEBHOOKS = {"MAX_BODY_BYTES": len(BODY)}
    source = add("stripe", OLD)

    assert [send(source, OLD, BODY + b" "), send(source, OLD)] == [413, 200]


def test_event_ids_are_unique_only_within_a_source(add, send):
    webhooks.subscribe(on_event, kind="stripe")

    for slug in ("first", "second"):
        send(add("stripe", OLD, slug=slug), OLD)
    run_jobs()

    assert sorted((event.source, event.id) for event in heard) == [
        ("first", "e1"),
        ("second", "e1"),
    ]


def test_a_handler_runs_once_for_an_event_that_it_subscribed_to(add, send):
    webhooks.subscribe(on_event, source="shop", types=["pa*"])
    webhooks.subscribe(on_event, source="shop", types=["paid"])
    shop, other = add("stripe", OLD, slug="shop"), add("stripe", OLD, slug="other")

    for source, body in [
        (shop, BODY),
        (shop, BODY),
        (other, BODY),
        (shop, b'{"id": 2, "type": "x"}'),
    ]:
        send(source, OLD, body)
    run_jobs()
    processing.replay(Notification.objects.all())
    run_jobs()

    assert [(event.source, event.type, event.payload["id"]) for event in heard] == [
        ("shop", "paid", "e1")
    ]


def test_a_replay_reaches_a_handler_that_subscribed_later(add, send):
    send(add("stripe", OLD), OLD)
    run_jobs()
    webhooks.subscribe(on_event)

    processing.replay(Notification.objects.all())
    run_jobs()

    assert [event.id for event in heard] == ["e1"]


def test_a_mistaken_subscription_is_refused_at_start_up():
    with pytest.raises(ImproperlyConfigured, match="not a job handler"):
        webhooks.subscribe(print)
    with pytest.raises(ImproperlyConfigured, match="Choose from purchased"):
        webhooks.subscribe_to_changes(on_event, kinds=["bought"])
