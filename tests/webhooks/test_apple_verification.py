"""Apple's own files, and our verdicts beside those of Apple's library."""

import base64
import json
import string
from datetime import UTC, datetime

import jwt
import pytest
from appstoreserverlibrary.models.Environment import Environment
from appstoreserverlibrary.signed_data_verifier import SignedDataVerifier
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from webhooks import fields
from webhooks.apple import jws, notifications
from webhooks.conf import APPLE_ROOT_CA_G3
from webhooks.errors import Rejected
from webhooks.models import Notification, Source
from webhooks.testing.authority import INTERMEDIATE_MARKER, LEAF_MARKER, Authority

BACKYARD = "com.example.naturelab.backyardbirds.example"


def verdict(check, *arguments):
    try:
        check(*arguments)
    except Rejected as rejected:
        return rejected.reason
    return "accepted"


def wrapped(token):
    return json.dumps({"signedPayload": token}).encode()


@pytest.fixture
def files(shared_data):
    return shared_data / "apple"


@pytest.fixture
def example(files):
    root = jws.own_root((files / "certs/testCA.der").read_bytes())
    return Source(
        slug="example",
        kind="apple",
        bundle_id="com.example",
        app_id=1234,
        root_certificate=root,
        uses_stand_in=True,
    )


@pytest.mark.parametrize(
    ("name", "bundle_id", "expected"),
    [
        ("testNotification", "com.example", "accepted"),
        ("wrongBundleId", "com.examplex", "wrong_app"),
        ("wrongBundleId", "com.example", "wrong_app"),
        ("missingX5CHeaderClaim", "com.example", "untrusted_chain"),
    ],
)
def test_apples_notifications(files, example, name, bundle_id, expected):
    example.bundle_id = bundle_id
    body = wrapped((files / "mock_signed_data" / name).read_text().strip())

    assert verdict(notifications.verify, example, body) == expected


@pytest.mark.parametrize(("app_id", "expected"), [(1234, "accepted"), (1235, "wrong_app")])
def test_apples_sandbox_notification_never_counts_as_production(files, example, app_id, expected):
    """A source takes both environments, so Apple's two Production rows come out as these."""
    example.app_id, authority = app_id, Authority(1)
    token = (files / "mock_signed_data/testNotification").read_text().strip()
    payload = jws.decode(token)
    payload["data"]["environment"] = "Production"

    assert notifications.verify(example, wrapped(token)).delivery.environment == "Sandbox"
    example.root_certificate = authority.root_pem
    assert verdict(notifications.verify, example, wrapped(authority.sign(payload))) == expected


@pytest.mark.parametrize(
    ("name", "key", "environment", "expected"),
    [
        ("mock_signed_data/transactionInfo", "signedTransactionInfo", "Sandbox", "accepted"),
        ("mock_signed_data/renewalInfo", "signedRenewalInfo", "Sandbox", "accepted"),
        (
            "mock_signed_data/transactionInfo",
            "signedTransactionInfo",
            "Production",
            "wrong_environment",
        ),
        (
            "xcode/xcode-signed-transaction",
            "signedTransactionInfo",
            "Production",
            "untrusted_chain",
        ),
        ("xcode/xcode-signed-renewal-info", "signedRenewalInfo", "Production", "untrusted_chain"),
        (
            "xcode/xcode-signed-app-transaction",
            "signedAppTransactionInfo",
            "Production",
            "untrusted_chain",
        ),
    ],
)
def test_apples_nested_payloads(files, example, name, key, environment, expected):
    example.bundle_id = BACKYARD if name.startswith("xcode") else "com.example"
    reader = notifications.Reader(example, environment)

    assert verdict(reader.snapshot, {key: (files / name).read_text().strip()}) == expected


def test_an_xcode_transaction_cannot_be_claimed(files, example):
    example.bundle_id = BACKYARD
    token = (files / "xcode/xcode-signed-transaction").read_text().strip()

    assert verdict(notifications.verify_transaction, example, token) == "wrong_environment"


@pytest.mark.django_db
def test_a_refused_file_does_not_block_the_valid_one_with_its_uuid(client, files, example):
    example.save()
    names = ["wrongBundleId", "missingX5CHeaderClaim", "testNotification"]
    bodies = [wrapped((files / "mock_signed_data" / name).read_text().strip()) for name in names]

    answers = [client.post(example.path, body, "application/json").status_code for body in bodies]

    assert answers == [400, 400, 200]
    assert Notification.objects.get().type == "TEST"


def test_apples_real_chain_passes_with_the_default_pin(files):
    names = ["AppleReceiptSigningLeaf-2025", "AppleWWDRCAG6", "AppleRootCA-G3"]
    ders = [(files / f"certs/apple/{name}.cer").read_bytes() for name in names]
    header = {"alg": "ES256", "x5c": [base64.b64encode(der).decode() for der in ders]}
    segment = jwt.utils.base64url_encode(json.dumps(header).encode()).decode()

    chain = jws._chain(segment, "", (APPLE_ROOT_CA_G3,))

    assert chain.is_apples
    assert chain.valid_from < datetime.fromtimestamp(1761962975, UTC) < chain.valid_until
    assert verdict(jws.verify, Source(), f"{segment}.e30.{'A' * 86}") == "bad_signature"
    assert jws.own_root(ders[2]) == ""


def test_apples_sample_payloads_are_read(files, apple, settle):
    def load(name):
        text = (files / "models" / name).read_text().replace("LocalTesting", "Sandbox")
        return json.loads(
            text.replace('"com.example"', '"com.example.apple"')
            .replace("41234", "1234")
            .replace("55555,", "1234,")
        )

    for number, path in enumerate(sorted(files.glob("models/signed*Notification.json"))):
        payload = load(path.name) | {"notificationUUID": f"00000000-0000-4000-8000-{number:012}"}
        for container, key, name in [
            ("data", "signedTransactionInfo", "signedTransaction.json"),
            ("data", "signedRenewalInfo", "signedRenewalInfo.json"),
            ("appData", "signedAppTransactionInfo", "appTransaction.json"),
        ]:
            if container in payload:
                payload[container][key] = apple.authority.sign(load(name))
        apple.send(wrapped(apple.authority.sign(payload)))

    settle()

    assert Notification.objects.exclude(processed_at=None).count() == 6
    assert str(apple.source.subscriptions.get().transactions.get().amount) == "10.990"


CA, STRANGER = Authority(1), Authority(2)
SIGNED_AT = datetime(2026, 6, 1, tzinfo=UTC)
BRIEFLY = datetime(2026, 5, 1, tzinfo=UTC), datetime(2026, 7, 1, tzinfo=UTC)


def under(intermediate):
    return CA.issue("Leaf", intermediate, LEAF_MARKER), intermediate, CA.root


GOOD = CA.leaf, CA.intermediate, CA.root
CHAINS = {
    "good": GOOD,
    "short-lived leaf": (CA.issue("Leaf", CA.intermediate, LEAF_MARKER, valid=BRIEFLY), *GOOD[1:]),
    "short-lived intermediate": under(
        CA.issue("I", CA.root, INTERMEDIATE_MARKER, is_ca=True, valid=BRIEFLY)
    ),
    "unmarked leaf": (CA.issue("Leaf", CA.intermediate), *GOOD[1:]),
    "unmarked intermediate": under(CA.issue("I", CA.root, is_ca=True)),
    "intermediate is no CA": under(CA.issue("I", CA.root, INTERMEDIATE_MARKER)),
    "leaf under the root": (CA.issue("Leaf", CA.root, LEAF_MARKER), *GOOD[1:]),
    "stranger": (STRANGER.leaf, STRANGER.intermediate, STRANGER.root),
    "stranger naming our root": (STRANGER.leaf, STRANGER.intermediate, CA.root),
    "stranger's leaf": (STRANGER.leaf, *GOOD[1:]),
    "out of order": (CA.leaf, CA.root, CA.intermediate),
    "two": GOOD[:2],
    "four": (*GOOD, CA.root),
}
FAULTS = st.one_of(
    st.tuples(st.just("chain"), st.sampled_from(list(CHAINS))),
    st.tuples(st.just("bundleId"), st.sampled_from(["com.other", "COM.EXAMPLE", "", None])),
    st.tuples(st.just("appAppleId"), st.sampled_from([1235, "1234", None])),
    st.tuples(
        st.just("environment"), st.sampled_from(["Sandbox", "Production", "Xcode", "x", None])
    ),
    st.tuples(
        st.just("signedDate"), st.sampled_from([None, "soon", 10**12, 1_790_000_000_000, 10**13])
    ),
    st.tuples(st.just("invented"), st.sampled_from([1, {"a": []}])),
    st.tuples(st.just("alg"), st.sampled_from(["none", "HS256", "ES384"])),
    st.tuples(st.just("character"), st.tuples(st.floats(0, 1), st.sampled_from(string.printable))),
    st.tuples(st.just("tail"), st.sampled_from(["==", "=", "\n", ".", "A", "!!!!"])),
)
PARTS = ("outer", "transaction", "renewal")


def forge(environment, faults):
    def sign(part, payload, container=None):
        mine = dict(fault for where, fault in faults if where == part)
        payload["signedDate"] = mine.get("signedDate", fields.milliseconds(SIGNED_AT))
        names = mine.keys() & {"bundleId", "appAppleId", "environment", "invented"}
        (container or payload).update({name: mine[name] for name in names})
        token = CA.sign(payload, CHAINS[mine.get("chain", "good")])
        if "alg" in mine:
            header = jwt.get_unverified_header(token) | {"alg": mine["alg"]}
            token = (
                jwt.utils.base64url_encode(json.dumps(header).encode()).decode()
                + token[token.index(".") :]
            )
        if "character" in mine:
            at = int(mine["character"][0] * (len(token) - 1))
            token = token[:at] + mine["character"][1] + token[at + 1 :]
        return token + mine.get("tail", "")

    about = {"environment": environment, "originalTransactionId": "1"}
    data = {
        "environment": environment,
        "bundleId": "com.example",
        "appAppleId": 1234,
        "signedTransactionInfo": sign(
            "transaction", about | {"bundleId": "com.example", "transactionId": "2"}
        ),
        "signedRenewalInfo": sign("renewal", about),
    }
    return sign("outer", {"notificationType": "DID_RENEW", "data": data}, data)


def library_accepts(token):
    for environment in (Environment.PRODUCTION, Environment.SANDBOX):
        verifier = SignedDataVerifier([CA.root.der], False, environment, "com.example", 1234)
        try:
            data = verifier.verify_and_decode_notification(token).data
            verifier.verify_and_decode_signed_transaction(data.signedTransactionInfo)
            verifier.verify_and_decode_renewal_info(data.signedRenewalInfo)
        except Exception:
            continue
        return True
    return False


@pytest.fixture
def we_accept(settings):
    settings.WEBHOOKS = {"APPLE_ROOT_FINGERPRINTS": [CA.fingerprint]}
    source = Source(bundle_id="com.example", app_id=1234)
    return lambda token: verdict(notifications.verify, source, wrapped(token)) == "accepted"


@pytest.mark.parametrize("chain", CHAINS)
def test_each_chain_gets_the_librarys_verdict_in_each_place(we_accept, chain):
    for part in PARTS:
        token = forge("Production", [(part, ("chain", chain))])

        assert we_accept(token) == library_accepts(token) == chain.startswith(("good", "short"))


@pytest.mark.parametrize("seconds", [-1, 1])
@pytest.mark.parametrize("edge", BRIEFLY)
def test_a_remembered_chain_is_still_judged_at_each_signing_date(we_accept, edge, seconds):
    chain = ("outer", ("chain", "short-lived leaf"))
    assert we_accept(forge("Sandbox", [chain]))

    token = forge(
        "Sandbox", [chain, ("outer", ("signedDate", fields.milliseconds(edge) + seconds * 1000))]
    )

    assert we_accept(token) == library_accepts(token) == ((edge == BRIEFLY[0]) == (seconds > 0))


@settings(max_examples=max(settings().max_examples, 150), suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(["Production", "Sandbox"]),
    st.lists(st.tuples(st.sampled_from(PARTS), FAULTS), max_size=2),
)
def test_our_verdict_equals_the_librarys(we_accept, environment, faults):
    token = forge(environment, faults)

    assert we_accept(token) == library_accepts(token)


def test_we_accept_a_genuine_container_that_the_library_does_not_know(we_accept):
    info = {"environment": "Production", "bundleId": "com.example", "appAppleId": 1234}
    token = CA.sign({"notificationType": "UNCLAIM_SEATS", "unclaimInfo": info})
    verifier = SignedDataVerifier([CA.root.der], False, Environment.PRODUCTION, "com.example", 1234)

    assert we_accept(token)
    with pytest.raises(Exception, match="INVALID_APP_IDENTIFIER"):
        verifier.verify_and_decode_notification(token)


def test_a_chain_is_verified_once(we_accept):
    jws._chain.cache_clear()

    assert all(we_accept(forge("Production", [])) for _ in range(3))
    assert jws._chain.cache_info().misses == 1
