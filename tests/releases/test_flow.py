import pytest
from django.db import IntegrityError, transaction

import jobs
from jobs.testing import run_jobs
from jobs.testing.server import serve
from releases import steering
from releases.errors import BadInput, NotAllowed
from releases.models import Release
from releases.planning import Source
from releases.states import Platform

changes = []


@jobs.handler
def note_change(change: dict):
    changes.append(change)


def test_a_release_reaches_review_in_both_stores(world):
    acme = world.brand()

    assert acme.ship().state == "in_review"

    assert (acme.ios.store_state, acme.android.store_state) == ("WAITING_FOR_REVIEW", "IN_REVIEW")
    assert acme.ios.confirmed_at
    assert acme.android.confirmed_at
    assert acme.apple.version.link("build")["usesNonExemptEncryption"] is False
    assert acme.play.content.tracks["production"] == [
        {
            "name": "1.7.5",
            "versionCodes": ["42"],
            "status": "completed",
            "releaseNotes": [{"language": "en-US", "text": "Order again with one tap."}],
        }
    ]


@pytest.mark.parametrize("last", ["releases-ios", "releases-android", "releases-metadata"])
def test_the_three_parts_are_independent_and_promote_waits_for_all(world, last):
    acme = world.brand()
    acme.start()
    others = {"releases-ios", "releases-android", "releases-metadata"} - {last}

    ran = run_jobs(*others, "releases", "releases-app-store", "releases-google-play")
    assert {job.queue for job in ran} == others

    world.work()
    assert world.jobs.filter(handler="releases.promote", state="succeeded").count() == 1


def test_starting_twice_starts_once(world):
    acme = world.brand()
    first = acme.start()
    count = world.jobs.count()

    assert acme.start() == acme.start("1.07.5") == first

    acme.app.refresh_from_db()
    assert (world.jobs.count(), acme.app.last_build_number) == (count, 42)
    with pytest.raises(IntegrityError), transaction.atomic():
        Release.objects.create(app=acme.app, version="1.7.5")


def test_a_version_that_is_live_is_not_started_again(world):
    acme = world.ios_brand()
    release = acme.ship()
    acme.apple.approve()
    world.reconcile()

    assert acme.start() == release
    assert not world.jobs.unfinished()


def test_the_other_platform_can_join_later(world):
    acme = world.brand()
    release = acme.ship(platform=Platform.ANDROID)
    assert acme.apple.counts["writes"] == 0

    assert acme.ship() == release
    assert (acme.release.state, acme.ios.build_number) == ("in_review", "43")
    assert acme.play.counts["commits"] == 1


def test_a_bundle_goes_from_beta_to_production_without_a_second_upload(world):
    acme = world.android_brand()
    source = Source(files={Platform.ANDROID: str(acme.folder / "1.7.5-42.aab")})
    acme.ship(source=source, track="beta")
    acme.play.approve()
    world.reconcile()

    assert acme.ship(source=source).state == "in_review"
    assert (acme.play.counts["uploads"], acme.play.counts["commits"]) == (1, 2)


def test_a_second_version_cannot_start_while_the_first_is_on_its_way(world):
    acme = world.brand()
    acme.start()

    with pytest.raises(NotAllowed, match=r"1\.7\.5 for iOS is still building"):
        acme.start("1.7.6")


def test_ready_made_files_need_no_build_command_and_bring_their_numbers(world, settings):
    settings.RELEASES["BUILDS"] = {}
    acme = world.brand()
    acme.artifacts("1.7.5", "900")
    files = {one: f"{world.root}/{{app}}/1.7.5-900{one.suffix}" for one in Platform}

    assert acme.ship(source=Source(files=files)).state == "in_review"

    acme.app.refresh_from_db()
    assert (acme.ios.build_number, acme.app.last_build_number) == ("900", 900)


def test_another_brands_build_fails_the_app_before_any_upload(world):
    acme, other = world.brand(), world.brand(slug="other")
    ipa, _ = acme.artifacts("1.7.5", "42")
    (other.folder / "1.7.5-42.aab").replace(ipa.with_suffix(".aab"))
    other.artifacts("1.7.5", "42")
    other.start()

    acme.ship()

    assert (acme.release.state, other.release.state) == ("failed", "in_review")
    assert "acme.aab: package is example.other, but this app is example.acme" in acme.android.needs
    assert acme.apple.counts["uploads"] == acme.play.counts["edits"] == 0


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"asc_key": "gone.p8"}, "asc_key: The secret 'gone.p8' has no value"),
        ({"asc_key": "play.json"}, "asc_key: the secret 'play.json' is not a .p8"),
        ({"asc_key_id": ""}, "asc_key_id is empty"),
        ({"play_credentials": ""}, "play_credentials is empty"),
        ({"play_credentials": "acme.p8"}, "is not a service account's JSON key"),
        ({"ios_build": "nightly"}, "ios_build: RELEASES.*has no 'nightly'"),
        ({"metadata_dir": "../.."}, "metadata_dir: ../.. is outside"),
        ({"metadata_dir": "nowhere"}, "metadata_dir: there is no folder"),
    ],
)
def test_a_bad_setting_is_named_before_anything_starts(world, fields, said):
    acme = world.brand(**fields)

    with pytest.raises(BadInput, match=said):
        acme.start()

    assert not Release.objects.exists()
    assert not world.traffic


def test_retry_runs_only_what_failed(world):
    acme = world.brand()
    (acme.folder / "1.7.5-42.aab").unlink()
    assert acme.ship().state == "failed"
    assert "No such file" in acme.android.attention
    acme.artifacts("1.7.5", "42")

    steering.retry(acme.release)
    ran = {job.handler for job in run_jobs()}

    assert acme.release.state == "in_review"
    assert not ran & {"releases.build_ios", "releases.sync_metadata"}
    assert len(acme.release.flow_ids) == 1


def test_retry_picks_up_corrected_text_and_keeps_the_builds(world):
    acme = world.brand()
    acme.write("en-US/description.txt", "Tasty \N{HAMBURGER}")
    assert acme.ship().state == "failed"
    assert "Apple refused en-US" in acme.ios.attention
    acme.write("en-US/description.txt", "Tasty")

    steering.retry(acme.release)
    world.work()

    assert acme.release.state == "in_review"
    assert acme.job("build_ios").did_nothing
    assert acme.job("build_android").did_nothing


def test_retrying_the_job_itself_takes_the_release_up_again(world):
    acme = world.ios_brand(uses_non_exempt_encryption=None)
    assert acme.ship().state == "needs_person"
    assert "uses_non_exempt_encryption" in acme.ios.attention
    acme.apple.all("builds")[0]["usesNonExemptEncryption"] = False

    jobs.retry(acme.job("upload_ios"))
    world.work()

    assert acme.release.state == "in_review"
    assert acme.apple.counts["uploads"] == 1


@pytest.mark.parametrize("name", ["build_android", "sync_metadata", "promote"])
def test_a_job_cancelled_elsewhere_does_not_leave_the_release_building(world, name):
    acme = world.brand()
    acme.start()
    jobs.cancel(acme.job(name))

    world.work()
    assert acme.release.state == "failed"
    steering.retry(acme.release)
    world.work()

    assert acme.release.state == "in_review"


def test_a_release_whose_jobs_were_deleted_says_so(world):
    acme = world.ios_brand()
    acme.start()
    world.jobs.delete()

    world.work()

    assert "Its jobs have gone" in acme.ios.attention


def test_a_wait_that_never_ends_calls_for_a_person(world, monkeypatch):
    acme = world.android_brand("daily_save_quota")
    acme.start()
    world.step()
    monkeypatch.setattr("releases.handlers.stage.time", type("Later", (), {"time": lambda: 1e10}))

    world.work()

    assert acme.release.state == "needs_person"
    assert "Daily save quota exceeded" in acme.android.attention


def test_the_hosts_handler_hears_of_each_change(world, settings):
    settings.RELEASES["ON_CHANGE"] = note_change.name
    changes.clear()
    acme = world.ios_brand()

    acme.ship()
    acme.apple.reject()
    world.reconcile()

    assert [one["state"] for one in changes] == ["building", "submitting", "in_review", "rejected"]
    assert changes[-1] == {
        "release_id": acme.release.pk,
        "app": "acme",
        "version": "1.7.5",
        "platform": "ios",
        "previous": "in_review",
        "state": "rejected",
        "release_state": "rejected",
        "attention": acme.ios.attention,
    }


@pytest.mark.parametrize(
    ("setting", "states"),
    [("APPLE_URL", ("failed", "building")), ("PLAY_URL", ("building", "failed"))],
)
def test_a_store_that_stays_down_stops_its_own_platform(world, settings, setting, states):
    acme = world.brand()
    with serve(lambda *_: []) as closed:
        settings.RELEASES[setting] = closed

    acme.ship()
    assert (acme.ios.state, acme.android.state) == states

    settings.RELEASES[setting] = world.url
    steering.retry(acme.release)
    world.work()
    assert acme.release.state == "in_review"
