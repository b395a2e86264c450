import copy
import json
import time

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from django.apps import apps
from jsonschema import ValidationError
from openapi_core.exceptions import OpenAPIError

import jobs
from jobs.testing import run_jobs
from jobs.testing.server import HangUp, serve
from releases.errors import BadInput, NeedsPerson, NotYet
from releases.standin import brands
from releases.standin.wire import Refuse, Reply
from releases.stores import connect
from releases.stores.apple import errors as apple_errors
from releases.stores.apple.client import Resource
from releases.stores.play import errors as play_errors
from releases.stores.play import upload
from releases.stores.play.edits import Edit
from tests.releases import contracts
from tests.releases.conftest import FULL_SIZE


def test_pages_are_followed_and_a_longer_bundle_id_is_not_mistaken(world):
    acme = world.ios_brand("leftover_draft")
    longer = world.stand_in.apple.add_app("example.acme.kids", "Kids", "ACME")
    world.stand_in.apple.page_size = 1

    assert acme.ship().state == "in_review"
    assert (acme.apple.counts["drafts"], longer.counts["writes"]) == (0, 0)


def test_a_token_does_not_follow_a_link_to_another_host(world, settings):
    acme = world.brand()

    def point_elsewhere(environ, start_response):
        start_response("200 OK", [])
        return [b'{"data": [], "links": {"next": "%s/v1/apps"}}' % world.url.encode()]

    with serve(point_elsewhere) as url:
        settings.RELEASES["APPLE_URL"] = url
        with pytest.raises(BadInput, match="another host"):
            connect.apple(acme.app).api.all("apps")

    assert not world.traffic


def test_an_individual_key_written_on_one_line_works(world):
    acme = world.ios_brand(asc_issuer_id="")
    world.stand_in.apple._keys["ACME"].issuer_id = ""
    path = world.root / "keys/acme.p8"
    path.write_text(path.read_text().replace("\n", "\\n"))

    assert connect.apple(acme.app).record.id == acme.apple.root.id


def test_the_rate_limit_is_per_key(world, settings):
    settings.RELEASES["APPLE_RATE"] = "2/h"
    acme, other = world.brand(), world.brand(slug="other")
    sibling = world.brand(slug="sibling", asc_key_id="ACME", asc_key="acme.p8")
    for brand in (acme, sibling, other):
        connect.apple(brand.app).api.all("apps")

    with pytest.raises(jobs.RetryLater):
        connect.apple(acme.app).api.all("apps")


@pytest.mark.parametrize(
    "call",
    [lambda app: connect.apple(app).record, lambda app: Edit.open(connect.play(app))],
    ids=["apple", "play"],
)
def test_a_429_holds_back_the_key_in_every_worker(world, call):
    def ask_for_a_long_wait(request, reply):
        reply.headers["Retry-After"] = "600"

    app = world.brand("rate_limited").app
    world.stand_in.observers.append(ask_for_a_long_wait)

    for _ in range(2):
        with pytest.raises(jobs.RetryLater):
            call(app)
        connect._apple_client.cache_clear()  # Another worker has clients of its own.
        connect._play_client.cache_clear()

    assert [reply.status for sent, reply in world.traffic if sent.path != "/token"] == [429]


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("user-hour-lim:3500;user-hour-rem:0;", 600), ("user-minute-rem:0;user-hour-rem:99;", 60)],
)
def test_apples_own_header_sets_the_wait(header, seconds):
    reply = httpx.Response(429, headers={"X-Rate-Limit": header})

    assert apple_errors.judge(reply).seconds == seconds


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (403, "Listing releases quota exceeded.", NotYet),
        (403, "The caller does not have permission", NeedsPerson),
        (403, "You must let us know whether your app has ads.", NeedsPerson),
        (403, "APK was not signed", BadInput),
        (400, "Only releases with status draft may be created on draft app.", NeedsPerson),
        (400, "This edit has expired", play_errors.EditLost),
        (404, "Package not found: example.acme.", NeedsPerson),
        (409, "concurrentUpdate", NotYet),
    ],
)
def test_plays_refusals_are_sorted_by_their_words(status, message, kind):
    reply = httpx.Response(status, json={"error": {"message": message}})

    assert isinstance(play_errors.judge(reply), kind)


def test_a_play_token_that_is_refused_is_renewed_and_a_deleted_key_is_named(world):
    store = connect.play(world.brand().app)
    Edit.open(store)
    world.stand_in.play.tokens.clear()
    assert Edit.open(store).id

    world.stand_in.play.tokens.clear()
    world.stand_in.play._accounts.clear()
    with pytest.raises(BadInput, match="refuses the credentials of releases@"):
        Edit.open(store)


def test_an_interrupted_bundle_resumes_where_it_stopped(world, monkeypatch):
    monkeypatch.setattr(upload, "CHUNK", 1024 * 1024)
    acme = world.android_brand("upload_interrupted")
    acme.artifacts("1.7.5", "42", padding=2_500_000)

    assert acme.ship().state == "in_review"
    assert acme.play.counts["bytes"] == acme.android.artifact_size


def test_no_row_or_page_holds_an_address_that_takes_uploads(world, admin_client, caplog):
    caplog.set_level("INFO")
    acme = world.brand("upload_interrupted")
    assert acme.ship().state == "in_review"

    (upload_id,) = {sent.query["upload_id"] for sent in world.requests("PUT", "/upload/")}
    rows = [list(one._base_manager.values()) for one in apps.get_models() if one._meta.managed]
    page = admin_client.get(f"/admin/jobs/job/{acme.job('submit_android').pk}/").text
    assert "upload to" in page
    for secret in (upload_id, "signature=sample"):
        assert secret not in f"{rows} {page}"


def test_an_upload_starts_again_if_the_key_is_replaced_in_the_middle(world):
    acme = world.android_brand("upload_interrupted")
    acme.start()
    while not acme.play.counts["bytes"]:
        world.step()
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    world.stand_in.play.add_account(brands.ACCOUNT, key.public_key())
    described = {"client_email": brands.ACCOUNT, "private_key": brands._pem(key)}
    (world.root / "keys/play.json").write_text(json.dumps(described))

    world.work()

    assert (acme.release.state, acme.play.counts["uploads"]) == ("in_review", 1)
    assert "key was replaced" in acme.history


@pytest.mark.parametrize(("status", "uploads", "parts"), [(500, 1, 3), (403, 2, 4)])
def test_an_ipa_resumes_after_a_fault_or_restarts_if_its_addresses_expired(
    world, monkeypatch, status, uploads, parts
):
    acme, door = world.ios_brand(), world.stand_in.apple.uploads
    acme.artifacts("1.7.5", "42", padding=2000)
    door.part_size, receive, faults = 1000, door.receive_part, [Reply(status)]

    def fail_once(request, file, offset):
        if offset and faults:
            raise Refuse(faults.pop())
        return receive(request, file, offset)

    monkeypatch.setattr(door, "receive_part", fail_once)

    assert acme.ship().state == "in_review"
    assert (acme.apple.counts["uploads"], acme.apple.counts["parts"]) == (uploads, parts)


@pytest.mark.parametrize(("extra_bytes", "state"), [(0, "in_review"), (1, "needs_person")])
def test_a_build_sent_from_xcode_is_used_only_if_it_is_our_file(world, extra_bytes, state):
    acme = world.ios_brand()
    acme.start()
    run_jobs("releases-ios")
    numbers = {"cfBundleShortVersionString": "1.7.5", "cfBundleVersion": "42", "platform": "IOS"}
    theirs = acme.apple.add("buildUploads", acme.apple.root, **numbers, state={"state": "COMPLETE"})
    theirs.links["build"] = acme.apple.add_build("42")
    size = acme.ios.artifact_size + extra_bytes
    acme.apple.add("buildUploadFiles", theirs, assetType="ASSET", fileName="A.ipa", fileSize=size)

    world.work()

    assert (acme.release.state, acme.apple.counts["uploads"]) == (state, 0)


@pytest.mark.parametrize("lost", range(0, 48, 1 if FULL_SIZE else 9))
def test_a_reply_lost_anywhere_sends_nothing_twice(world, lost):
    acme = world.brand()

    def lose_one(request, reply):
        if len(world.traffic) - 1 == lost:
            raise HangUp

    world.stand_in.observers.append(lose_one)

    assert acme.ship().state == "in_review"
    apple, play = acme.apple.counts, acme.play.counts
    assert [apple["uploads"], apple["drafts"], apple["submissions"]] == [1, 1, 1]
    assert [play["uploads"], play["commits"]] == [1, 1]


@pytest.mark.parametrize(
    "claims", [{"exp": 1300}, {"iat": 30}, {"exp": -1}, {"aud": "other"}, {"iss": "other"}]
)
def test_the_stand_in_refuses_a_token_that_apple_would(world, claims):
    acme, now = world.brand(), int(time.time())
    key = load_pem_private_key((world.root / "keys/acme.p8").read_bytes(), None)

    def status(claims):
        claims = {
            "iat": 0,
            "exp": 600,
            "aud": "appstoreconnect-v1",
            "iss": acme.app.asc_issuer_id,
        } | claims
        claims |= {"iat": now + claims["iat"], "exp": now + claims["exp"]}
        token = jwt.encode(claims, key, "ES256", headers={"kid": "ACME"})
        return httpx.get(
            f"{world.url}/v1/apps", headers={"Authorization": f"Bearer {token}"}
        ).status_code

    assert (status({}), status(claims)) == (200, 401)


def test_the_stand_in_keeps_apples_rules(world):
    acme, other = world.brand("leftover_draft"), world.brand(slug="other")
    store = connect.apple(acme.app)
    live_text, *_, text = [
        Resource.named(one.kind, one.id) for one in acme.apple.all("appInfoLocalizations")
    ]
    draft = Resource.named("reviewSubmissions", acme.apple.submission.id)
    version = {"platform": "IOS", "versionString": "2.0"}

    for call, said in [
        (lambda: store.api.update(text, {"name": "x" * 31}), "too long"),
        (lambda: store.api.update(live_text, {"name": "New"}), "INVALID_STATE"),
        (lambda: store.api.update(draft, {"submitted": True}), "attribute 'build'"),
        (lambda: store.api.update(draft, {"canceled": True}), "cannot be canceled"),
        (lambda: store.api.create("reviewSubmissions", {}, app=store.record), "LIMIT_EXCEEDED"),
        (lambda: store.api.create("appStoreVersions", version, app=store.record), "new version"),
        (lambda: store.api.all(f"apps/{other.apple.root.id}/appInfos"), "no resource of type"),
    ]:
        with pytest.raises((jobs.PermanentError, NotYet), match=said):
            call()


def test_the_stand_in_keeps_googles_rules(world):
    acme = world.brand()
    store = connect.play(acme.app)
    first, second = Edit.open(store), Edit.open(store)
    acme_release = {"versionCodes": ["42"], "status": "inProgress", "userFraction": 1}

    for call, said in [
        (first.commit, "has been deleted"),
        (lambda: second.put_listing({"language": "en-US", "title": "x" * 31}), "too long"),
        (lambda: second.put_release("production", acme_release), "between 0 and 1"),
    ]:
        with pytest.raises((jobs.PermanentError, play_errors.EditLost), match=said):
            call()
    acme.play.release_by_hand(41, "1.0")
    store.json("POST", f"edits/{Edit.open(store).id}:commit")
    assert acme.play.counts["reviews_cancelled"] == 1


def test_the_contract_checks_notice_a_wrong_request_or_reply(world, shared_data):
    world.brand().ship()
    exchanges = {
        (sent.method, sent.path.split("/")[-2]): (sent, got) for sent, got in world.traffic
    }

    for key, old, new in [
        (("PATCH", "reviewSubmissions"), b"submitted", b"submited"),
        (("PUT", "tracks"), b'["42"]', b"[42]"),
    ]:
        request, reply = map(copy.copy, exchanges[key])
        contracts.validate(request, reply)
        with pytest.raises((OpenAPIError, ValidationError)):
            contracts.validate(request, Reply(reply.status, {"data": {"id": 1}}))
        request.body = request.body.replace(old, new)
        with pytest.raises((OpenAPIError, ValidationError)):
            contracts.validate(request, reply)
