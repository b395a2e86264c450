"""Whatever is posted, signed or not, is accepted and processed, or refused. Nothing crashes."""

import base64
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jobs.models import Job
from jobs.testing import run_jobs
from webhooks.models import Source

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
ODD = st.sampled_from(["\0", "9" * 3000, 2**63, -1, 10**15, 1e300, "\ud800"])
VALUES = st.recursive(
    SCALARS | ODD, lambda each: st.lists(each) | st.dictionaries(st.text(), each), max_leaves=4
)
shares_fixtures = settings(suppress_health_check=list(HealthCheck))


def altered(draw, document, *more):
    return document | draw(st.dictionaries(st.sampled_from([*document, *more]), VALUES, max_size=1))


@shares_fixtures
@given(data=st.data())
def test_signed_apple_payloads_with_fields_of_any_type(client, apple, data):
    purchase, sign = apple.subscribe(), apple.authority.sign
    signed = {"environment": "Production", "signedDate": apple.world.clock()}
    transaction = altered(
        data.draw, purchase.current | signed, "revocationDate", "multiSeatInfo", "appAccountToken"
    )
    renewal = altered(
        data.draw, purchase.renewal | signed, "isInBillingRetryPeriod", "gracePeriodExpiresDate"
    )
    container = apple.identity() | {
        "signedTransactionInfo": sign(transaction),
        "signedRenewalInfo": sign(renewal),
    }
    payload = {"notificationUUID": purchase.id, "data": altered(data.draw, container, "status")}
    body = {"signedPayload": sign(altered(data.draw, payload, "notificationType", "signedDate"))}

    response = client.post("/webhooks/apple/", json.dumps(body), "application/json")

    assert response.status_code in (200, 400)
    assert all(job.state == "succeeded" for job in run_jobs())


@shares_fixtures
@given(
    header=st.fixed_dictionaries(
        {},
        optional=dict.fromkeys(
            ["x5c", "kid", "crit", "b64"],
            VALUES | st.lists(st.text("AQ=é"), min_size=3, max_size=3),
        ),
    )
)
def test_token_headers_of_any_shape(client, apple, google, header):
    token = (
        base64.urlsafe_b64encode(json.dumps({"alg": "ES256", **header}).encode()).decode()
        + ".e30.AA"
    )

    for slug in ("apple", "google"):
        body, headers = {"signedPayload": token}, {"Authorization": f"Bearer {token}"}
        assert (
            client.post(f"/webhooks/{slug}/", body, "application/json", headers=headers).status_code
            == 400
        )


@shares_fixtures
@given(data=st.data())
def test_authentic_google_pushes_with_fields_of_any_type(client, google, data):
    member = data.draw(st.sampled_from(["subscription", "oneTimeProduct", "voidedPurchase"]))
    about = altered(data.draw, {"purchaseToken": "t", "notificationType": 2, "orderId": "o"})
    payload = {
        "packageName": google.source.bundle_id,
        "eventTimeMillis": 1,
        f"{member}Notification": about,
    }
    encoded = base64.b64encode(json.dumps(altered(data.draw, payload)).encode()).decode()
    body = json.dumps(
        {"message": altered(data.draw, {"messageId": data.draw(st.uuids()).hex, "data": encoded})}
    )

    response = client.post("/webhooks/google/", body, "application/json", headers=google.headers())

    assert response.status_code in (200, 400)


@pytest.mark.django_db
@shares_fixtures
@given(
    kind=st.sampled_from(["standard", "stripe", "github", "app-store-connect"]),
    body=st.binary(),
    header=st.text(st.characters(max_codepoint=255)),
    prefix=st.sampled_from(["", "v1,", "t=1,v1=", "sha256=", "hmacsha256="]),
)
def test_unsigned_bytes_are_refused(client, monkeypatch, kind, body, header, prefix):
    monkeypatch.setenv("WAYBILL_SECRET_KEY", "whsec_AAAA")
    Source.objects.get_or_create(slug=kind, kind=kind, signing_secrets="key")
    names = ["webhook-id", "webhook-timestamp", "webhook-signature", "Stripe-Signature"]
    headers = dict.fromkeys([*names, "X-Hub-Signature-256", "X-Apple-Signature"], prefix + header)

    assert (
        client.post(f"/webhooks/{kind}/", body, "application/json", headers=headers).status_code
        == 400
    )
    assert not Job.objects.exists()
