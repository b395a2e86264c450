"""The apps' limits refuse quickly under a memory cap, and below them costs are proportional."""

import gzip
import hmac
import io
import json
import zipfile
from datetime import date, timedelta
from functools import partial

import pytest
from django.core.handlers.wsgi import WSGIRequest

import tournaments
from releases.artifacts import identity
from releases.states import Platform
from tests.limits.support import assert_proportional, capped, sparse
from tournaments import planning
from tournaments.reading import sources
from webhooks.models import Notification, Source
from webhooks.views import receive

ZEROS = bytes(1 << 20)


class Endless(io.RawIOBase):
    def readinto(self, buffer):
        return len(buffer)


def post(stream, length, **headers):
    meta = {"REQUEST_METHOD": "POST", "CONTENT_LENGTH": length, "wsgi.input": stream}
    return receive(WSGIRequest({**meta, **headers}), "shop").status_code


def post_signed(body):
    digest = hmac.digest(b"private", body, "sha256").hex()
    headers = {"HTTP_X_HUB_SIGNATURE_256": f"sha256={digest}", "HTTP_X_GITHUB_DELIVERY": len(body)}
    return post(io.BytesIO(body), len(body), **{k: str(v) for k, v in headers.items()})


@pytest.fixture
def github(db, monkeypatch):
    monkeypatch.setenv("WAYBILL_SECRET_SHOP", "private")
    return Source.objects.create(slug="shop", kind="github", signing_secrets="shop")


@pytest.fixture
def plan():
    """Loads the libraries and starts their threads, which the cap is not about."""
    tournaments.plan({name: _prices(5) for name in "AB"}, judge="return")
    return partial(tournaments.plan, judge="return")


def test_a_webhook_body_without_end_is_refused(github):
    with capped():
        assert post(Endless(), 10**12) == 413
    assert not Notification.objects.exists()


def test_a_signed_webhook_body_nested_without_end_is_refused(github):
    with capped():
        assert post_signed(b'{"a":' + b"[" * 500_000 + b"]" * 500_000 + b"}") == 400


def test_a_webhook_body_costs_in_proportion(github):
    def prepare(size):
        body = json.dumps({"commits": [{"id": n} for n in range(size)]}).encode()
        assert post_signed(body) == 200
        return partial(post_signed, body)

    assert_proportional(prepare, 2000)


@pytest.mark.parametrize(
    ("platform", "member"),
    [
        (Platform.IOS, "Payload/Shop.app/Info.plist"),
        (Platform.ANDROID, "base/manifest/AndroidManifest.xml"),
    ],
)
@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_build_that_unpacks_to_far_more_than_its_size_is_refused(platform, member, method):
    bomb = _zip(member, method)

    with capped(megabytes=32), pytest.raises(ValueError, match=r"over 4 MB|other than deflate"):
        identity.read(io.BytesIO(bomb), platform)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("prices.csv.gz", lambda: gzip.compress(ZEROS) * 100),
        ("prices.zip", lambda: _zip("A.csv", zipfile.ZIP_DEFLATED)),
        ("prices.zip", lambda: _zip("A.csv", zipfile.ZIP_BZIP2)),
    ],
    ids=["gzip", "deflate", "bzip2"],
)
def test_prices_that_unpack_to_far_more_than_their_size_are_refused(tmp_path, plan, name, make):
    (path := tmp_path / name).write_bytes(make())

    with capped(megabytes=48), pytest.raises(tournaments.InputError, match=r"[Uu]npack"):
        plan(path)


def test_archives_inside_archives_are_refused(tmp_path, plan):
    path = tmp_path / "prices.csv.gz.gz.gz"
    path.write_bytes(gzip.compress(gzip.compress(gzip.compress(b"date,close"))))

    with capped(), pytest.raises(tournaments.InputError, match="deep"):
        plan(path)


def test_a_price_file_past_the_limit_is_refused_unread(tmp_path, plan):
    path = sparse(tmp_path / "prices.csv", sources.MAX_FILE_BYTES + 1)

    with capped(), pytest.raises(tournaments.InputError, match="larger"):
        plan(path)


@pytest.mark.parametrize(
    ("names", "rules"),
    [
        (lambda: map(str, range(planning.MAX_ENTRANTS + 1)), {}),
        (lambda: map(str, range(5000)), {"format": "round-robin"}),
        (lambda: map(str, range(5000)), {"rounds": planning.MAX_ROUNDS + 1}),
        (lambda: ["a", "x" * (planning.MAX_NAME + 1)], {}),
        (lambda: "ab", {"criterion": "x" * (planning.MAX_CRITERION + 1)}),
    ],
    ids=["entrants", "comparisons", "rounds", "name", "criterion"],
)
def test_a_tournament_past_a_limit_is_refused(plan, settings, names, rules):
    settings.TOURNAMENTS = {"LLM_URL": "http://127.0.0.1", "LLM_MODEL": "never asked"}
    llm = partial(plan, judge="llm", criterion="Which is better?")
    assert llm(["a", "b"])

    with capped(megabytes=256), pytest.raises(tournaments.InputError):
        llm(list(names()), **rules)


def test_a_price_file_costs_in_proportion(tmp_path, plan):
    def prepare(days):
        rows = [f"{day},{name},{close}" for name in "ABCD" for day, close in _prices(days).items()]
        (path := tmp_path / f"{days}.csv").write_text("\n".join(["date,symbol,close", *rows]))
        return partial(plan, path)

    assert_proportional(prepare, 1000)


def _prices(days):
    return {date(1990, 1, 1) + timedelta(days=n): 100.0 + n % 7 for n in range(days)}


def _zip(member, method):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive, archive.open(member, "w") as file:
        for _ in range(64):
            file.write(ZEROS)
    return packed.getvalue()
