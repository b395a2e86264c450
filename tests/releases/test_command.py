import io
import json

import pytest
from django.core.management import CommandError, call_command

from releases import fleet
from releases.models import App, Release
from tests.releases.conftest import releases

FLEET = """\
Fleet, 2027;;
Slug;Bundle ID;Package name;ASC key;iap_key;Manual release;Rollout;Last build number
acme;example.acme;example.acme;acme.p8;iap.p8;Yes;12,5 %;1.041

bolt;;example.bolt;;;;;
"""


def failing(*arguments):
    """The JSON document and the error of a command that fails."""
    out = io.StringIO()
    with pytest.raises(CommandError) as raised:
        call_command("releases", *arguments, "--json", stdout=out, stderr=io.StringIO())
    return json.loads(out.getvalue() or "null"), str(raised.value)


def test_import_reads_its_own_columns_and_can_be_repeated(db, tmp_path):
    path = tmp_path / "fleet.csv"
    path.write_text(FLEET, encoding="utf-8-sig")
    assert releases("import", path, "--dry-run", "--json")["added"] == ["acme", "bolt"]
    assert releases("import", path, "--json")["added"] == ["acme", "bolt"]
    acme = App.objects.get(slug="acme")
    assert (acme.asc_key, acme.manual_release, acme.rollout_percent) == ("acme.p8", True, 12.5)
    assert acme.last_build_number == 1041

    App.objects.update(last_build_number=2000, track="beta")

    assert releases("import", path, "--json")["unchanged"] == ["acme", "bolt"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("acme;example.two", "acme is also at fleet.csv, line 3"),
        ("two;example.acme", "bundle_id: example.acme already belongs to acme"),
        ("two", "Give a bundle ID, a package name or both"),
        ("two;;../x", "package_name: This is not a package name"),
        ("two;example.two;;-----BEGIN PRIVATE KEY-----", "asc_key: A secret's name"),
        ("two;example.two;;;;;0.1", "rollout_percent: '0.1' is ambiguous. Write 10% or 0.1%"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(db, tmp_path, line, said):
    (tmp_path / "fleet.csv").write_text(FLEET + line)

    _, error = failing("import", str(tmp_path / "fleet.csv"))

    assert f"fleet.csv, line 6: {said}" in error
    assert not App.objects.exists()


@pytest.mark.parametrize(("text", "percent"), [("10", 10), ("0.5%", 0.5), ("100 %", 100)])
def test_percentages(text, percent):
    assert fleet.parse_percent(text) == percent


def test_bad_input_stops_that_app_alone(world):
    acme, bolt = world.brand(), world.brand(slug="bolt")
    world.brand(slug="retired", is_active=False)
    bolt.write("android/en-US/title.txt", "x" * 31)

    document, error = failing("start", "--all", "1.7.5")

    assert [(one["app"], one["state"]) for one in document["releases"]] == [("acme", "building")]
    assert [one["app"] for one in document["refused"]] == ["bolt"]
    assert error == "bolt: bolt/android/en-US/title.txt: title has 31 characters; the limit is 30."
    assert Release.objects.get().app == acme.app


def test_a_dry_run_changes_nothing_and_calls_no_store(world):
    world.brand()
    world.android_brand(slug="bolt")

    said = releases("start", "acme", "bolt", "1.7.5", "--dry-run", "--manual-release")

    assert [line.split()[:4] for line in said.splitlines()[-3:]] == [
        ["acme", "iOS", "example.acme", "42"],
        ["acme", "Android", "example.acme", "42"],
        ["bolt", "Android", "example.bolt", "42"],
    ]
    assert "Manual release holds only iOS" in said
    assert (Release.objects.count(), world.jobs.count(), world.traffic) == (0, 0, [])


def test_start_says_so_when_no_worker_runs(world):
    world.brand()

    assert "No worker serves releases-android" in releases("start", "acme", "1.7.5")
    assert "acme 1.7.5 was already started" in releases("start", "acme", "--version", "1.7.5")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["start", "acme"], "Give the apps and then the version"),
        (["start", "acmee", "1.0"], "Did you mean acme?"),
        (["start", "acme", "v1.0"], "'v1.0' is not an App Store version"),
        (["start", "acme", "1.0", "--build-number=1.2"], "not an Android version code"),
        (["start", "acme", "1.0", "--ipa=nowhere.ipa"], "nowhere.ipa cannot be read"),
        (["start", "acme", "1.0", "--track=../x"], "not the name of a track"),
        (["cancel"], "Name one or more apps"),
        (["pause", "acme"], "acme: It has no open release."),
        (["pause", "--all"], "No app has a release in a state for that"),
    ],
)
def test_a_mistake_is_explained(world, arguments, said):
    world.brand()

    assert said in failing(*arguments)[1]


def test_a_release_from_start_to_finish(world):
    acme = world.brand()
    files = [f"--{kind}={acme.folder}/1.7.5-43.{kind}" for kind in ("ipa", "aab")]

    def states(*arguments):
        releases(*arguments, "--no-wait")
        world.work()
        (release,) = releases("status", "--json")["releases"]
        return [(one["state"], one["percent"]) for one in release["platforms"].values()]

    options = ["--manual-release", "--phased-release", "--rollout=5"]
    assert states("start", "acme", "1.7.5", *options) == [("in_review", None)] * 2
    acme.apple.reject()
    acme.play.approve()
    assert states("reconcile") == [("rejected", None), ("rolling_out", 5)]
    row = " ".join(releases("status").splitlines()[1].split())
    assert row.startswith("acme 1.7.5 iOS 42 rejected REJECTED")
    assert row.endswith(" s ago")
    assert states("resubmit", "acme", *files) == [("in_review", None), ("rolling_out", 5)]
    acme.apple.approve()
    states("reconcile", "acme")
    assert states("release", "--all") == [("rolling_out", 1), ("rolling_out", 5)]
    assert states("widen", "acme", "--to=50%") == [("rolling_out", 1), ("rolling_out", 50)]
    assert states("pause", "acme", "--platform=iOS") == [("paused", 1), ("rolling_out", 50)]
    assert states("complete", "acme") == [("live", None)] * 2


@pytest.mark.django_db(transaction=True)
def test_check_tries_each_apps_credentials_and_disturbs_nothing(world):
    acme = world.brand()
    world.brand("key_refused", slug="bolt", package_name="example.unknown")

    document, error = failing("check")

    assert [one["ok"] for one in document["checks"]] == [True, True, False, False]
    assert "refuses the credentials" in document["checks"][2]["problem"]
    assert "Package not found" in document["checks"][3]["problem"]
    assert error == "2 of 4 checks failed."
    assert acme.play.counts["edits"] == acme.apple.counts["writes"] == 0
