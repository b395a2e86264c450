import hmac
import json

import pytest

from jobs.testing import run_jobs
from webhooks.models import Source


@pytest.fixture
def notify(client, monkeypatch):
    monkeypatch.setenv("WAYBILL_SECRET_HOOK", "shh")

    def notify(event_type, instance_id, **source):
        Source.objects.create(
            slug="asc", kind="app-store-connect", signing_secrets="hook", **source
        )
        data = {
            "id": "event-1",
            "type": event_type,
            "attributes": {"newValue": "READY_FOR_DISTRIBUTION"},
            "relationships": {"instance": {"data": {"id": instance_id}}},
        }
        body = json.dumps({"data": data}).encode()
        signature = f"hmacsha256={hmac.digest(b'shh', body, 'sha256').hex()}"
        client.post(
            "/webhooks/asc/", body, "application/json", headers={"X-Apple-Signature": signature}
        )
        run_jobs(skip_delays=False)

    return notify


def test_an_event_causes_a_read_and_only_the_read_is_believed(world, notify):
    acme, other = world.ios_brand(), world.ios_brand(slug="other")
    for brand in (acme, other):
        brand.ship()
        brand.apple.reject()

    notify("appStoreVersionAppVersionStateUpdated", acme.apple.version.id)

    assert (acme.release.state, other.release.state) == ("rejected", "in_review")


def test_news_of_an_upload_ends_the_wait_for_it(world, notify):
    acme = world.ios_brand()
    acme.start()
    world.step()
    world.step()
    assert "processing" in acme.ios.note

    notify("buildUploadStateUpdated", "upload-1", bundle_id="example.acme")

    assert acme.release.state == "in_review"
