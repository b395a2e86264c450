import pytest

from jobs.manifest import ManifestError
from jobs.testing import run_jobs
from releases import fleet, steering
from releases.errors import NotAllowed
from releases.handlers import reconciling
from releases.planning import Source
from releases.states import Action, Platform


def steer(brand, action, **options):
    steering.steer(brand.release, action, **options)
    brand.world.work()
    return [(one.state, one.percent) for one in brand.release.submissions.all()]


@pytest.fixture
def rolling(world):
    acme = world.brand(phased_release=True, rollout_percent=10)
    acme.ship()
    acme.apple.approve()
    acme.play.approve()
    world.reconcile()
    return acme


def test_a_manual_release_waits_for_a_person(world):
    acme = world.ios_brand(manual_release=True)
    acme.ship()
    acme.apple.approve()
    world.reconcile()
    assert (acme.release.state, acme.ios.needs) == (
        "approved",
        "Approved, and waiting for you to release it.",
    )

    assert steer(acme, Action.RELEASE) == [("live", None)]


def test_a_rollout_is_widened_paused_resumed_and_completed(rolling):
    rolling.world.stand_in.next_day()

    assert steer(rolling, Action.WIDEN, percent=25) == [("rolling_out", 1), ("rolling_out", 25)]
    assert steer(rolling, Action.PAUSE) == [("paused", 2), ("paused", 25)]
    assert steer(rolling, Action.RESUME) == [("rolling_out", 2), ("rolling_out", 25)]
    assert steer(rolling, Action.COMPLETE) == [("live", None), ("live", None)]
    assert rolling.play.counts["commits"] == 5


def test_the_latest_request_wins(rolling):
    steering.steer(rolling.release, Action.COMPLETE)

    assert steer(rolling, Action.PAUSE) == [("paused", 1), ("paused", 10)]


def test_a_rollout_is_never_narrowed_nor_widened_past_a_halt_in_the_console(rolling):
    with pytest.raises(NotAllowed, match="is at 10%"):
        steering.steer(rolling.release, Action.WIDEN, percent=5)
    with pytest.raises(NotAllowed, match="by itself"):
        steering.steer(rolling.release, Action.WIDEN, Platform.IOS, percent=50)
    rolling.play.content.tracks["production"][0]["status"] = "halted"

    steer(rolling, Action.WIDEN, percent=50)

    assert "halted in the Play Console" in rolling.android.needs
    assert rolling.play.counts["commits"] == 1


def test_a_pause_that_would_cancel_a_review_says_so(rolling):
    rolling.play.release_by_hand(50, "1.8.0", "beta")

    assert steer(rolling, Action.PAUSE) == [("paused", 1), ("rolling_out", 10)]
    assert "Could not pause" in rolling.android.needs
    assert rolling.play.counts["reviews_cancelled"] == 0


def test_cancelling_before_submission_stops_the_jobs_and_frees_the_version(world):
    acme = world.brand()
    first = acme.start()

    steering.cancel(first)

    assert run_jobs() == []
    assert acme.release.state == "cancelled"
    assert acme.ship() != first
    assert (acme.release.state, acme.ios.build_number) == ("in_review", "43")


def test_cancelling_one_platform_lets_the_other_go_on(world):
    acme = world.brand("upload_failed")
    acme.ship()

    steering.cancel(acme.release, Platform.IOS)
    world.work()

    assert (acme.ios.state, acme.android.state) == ("cancelled", "in_review")


def test_cancelling_in_review_withdraws_from_apple_and_says_what_play_needs(world):
    acme = world.brand()
    acme.ship()

    steering.cancel(acme.release)
    world.work()
    world.reconcile()

    assert acme.apple.version["appVersionState"] == "DEVELOPER_REJECTED"
    assert (acme.ios.state, acme.android.state) == ("cancelled", "cancelling")
    assert "Remove it in the store's console" in acme.android.needs
    acme.play.approve()
    world.reconcile()
    assert acme.android.state == "live"


def test_a_cancel_after_an_unconfirmed_submit_still_withdraws_it(world):
    acme = world.ios_brand("already_in_review")
    acme.start()
    while not acme.apple.counts["submissions"]:
        world.step()
    assert acme.release.state == "submitting"

    steering.cancel(acme.release)
    world.reconcile()

    assert (acme.release.state, acme.apple.counts["cancels"]) == ("cancelled", 1)


def test_a_rejected_platform_is_resubmitted_with_new_text_and_the_other_is_left_alone(world):
    acme = world.brand()
    acme.ship()
    acme.apple.reject("METADATA_REJECTED")
    acme.play.approve()
    world.reconcile()
    acme.write("en-US/description.txt", "Honest words.")
    world.traffic.clear()

    steering.resubmit(acme.release, build=None)
    world.work()

    assert (acme.ios.state, acme.android.state) == ("in_review", "live")
    assert acme.apple.all("appStoreVersionLocalizations")[-1]["description"] == "Honest words."
    assert (acme.apple.counts["uploads"], acme.apple.counts["submissions"]) == (1, 2)
    assert all(request.path.startswith("/v1/") for request, _ in world.traffic)


def test_both_are_resubmitted_with_a_new_build_even_if_that_submit_is_dropped(world):
    acme = world.brand()
    acme.ship()
    acme.apple.reject()
    acme.play.reject()
    world.reconcile()
    acme.apple.faults.add("submit_dropped")

    steering.resubmit(acme.release, build=Source())
    world.work()

    assert acme.release.state == "in_review"
    assert acme.apple.version.link("build")["version"] == "43"
    assert acme.play.content.tracks["production"][0]["versionCodes"] == ["43"]


def test_android_text_that_play_first_refused_is_not_taken_for_a_second_rejection(world):
    acme = world.android_brand()
    acme.ship()
    acme.play.reject()
    world.reconcile()
    acme.write("android/en-US/title.txt", "Acme Eats")
    acme.play.faults.add("commit_ambiguous")

    steering.resubmit(acme.release, build=None)
    world.work()

    assert acme.states("android")[-3:] == ["building", "submitting", "in_review"]
    assert acme.play.content.listings["en-US"]["title"] == "Acme Eats"


def test_a_new_version_supersedes_a_rejected_one(world):
    acme = world.ios_brand()
    first = acme.ship()
    acme.apple.reject()
    world.reconcile()
    acme.artifacts("1.7.6", "43")

    acme.ship("1.7.6", replace_rejected=True)
    with pytest.raises(NotAllowed, match=r"has given way to 1\.7\.6"):
        steering.resubmit(first, build=None)
    reconciling.reconcile.enqueue()
    world.work()

    first.refresh_from_db()
    assert (first.state, acme.release.state) == ("superseded", "in_review")


@pytest.mark.parametrize("how", ["rejected", "failed"])
def test_a_version_that_was_resent_from_the_console_is_not_called_superseded(world, how):
    acme = world.ios_brand(*["version_missing_screenshot"] * (how == "failed"))
    first = acme.ship()
    if how == "rejected":
        acme.apple.reject()
        world.reconcile()
    acme.apple.submit_by_hand()
    acme.artifacts("1.7.6", "43")

    acme.ship("1.7.6", replace_rejected=True)
    world.reconcile()

    first.refresh_from_db()
    assert (first.state, acme.release.state) == ("in_review", "needs_person")
    assert not first.events.filter(state="superseded").exists()


def test_a_version_that_was_resent_from_the_play_console_is_followed(world):
    acme = world.android_brand()
    first = acme.ship()
    acme.play.reject()
    world.reconcile()
    acme.play.release_by_hand(42, "1.7.5")
    acme.artifacts("1.7.6", "43")

    acme.start("1.7.6")
    world.read_now()
    world.step()  # The new version waits for that review to end.

    first.refresh_from_db()
    assert (first.state, acme.release.state) == ("in_review", "submitting")


@pytest.mark.parametrize(("track", "state"), [("production", "superseded"), ("beta", "in_review")])
def test_only_a_version_on_the_same_track_takes_a_rejected_one_s_place(world, track, state):
    acme = world.android_brand()
    first = acme.ship()
    acme.play.reject()
    world.reconcile()
    acme.artifacts("1.7.6", "43")

    acme.ship("1.7.6", track=track)  # Its commit also sends what waits on other tracks.
    world.reconcile()

    first.refresh_from_db()
    assert (first.state, acme.release.state) == (state, "in_review")


def test_a_resubmit_that_was_held_up_is_closed_once_the_stores_have_the_new_version(world):
    acme = world.brand()
    first = acme.ship()
    acme.apple.reject()
    acme.play.reject()
    world.reconcile()
    (acme.folder / "1.7.5-43.ipa").unlink()
    steering.resubmit(first, build=Source())
    world.work()
    assert (acme.ios.state, acme.android.state) == ("failed", "building")
    acme.artifacts("1.7.6", "44")

    acme.ship("1.7.6", replace_rejected=True)
    world.reconcile()

    first.refresh_from_db()
    assert (first.state, acme.release.state) == ("superseded", "in_review")


def test_two_versions_take_turns_at_apples_one_editable_version(world):
    acme = world.ios_brand()
    first = acme.ship()
    acme.artifacts("1.7.6", "43")
    assert "1.7.5 is WAITING_FOR_REVIEW" in acme.ship("1.7.6").submissions.get().attention
    acme.apple.reject()
    world.reconcile()

    steering.retry(acme.release, replace_rejected=True)
    with pytest.raises(NotAllowed, match="is still building"):
        steering.resubmit(first, build=None)
    world.reconcile(times=4)

    first.refresh_from_db()
    assert (first.state, acme.release.state) == ("superseded", "in_review")


def test_a_new_version_supersedes_one_whose_build_failed(world):
    acme = world.brand()
    (acme.folder / "1.7.5-42.ipa").unlink()
    first = acme.ship()
    assert (acme.ios.state, acme.android.state) == ("failed", "building")
    acme.artifacts("1.7.6", "43")

    acme.ship("1.7.6")

    first.refresh_from_db()
    assert (first.state, acme.release.state) == ("superseded", "in_review")


def test_a_pause_that_play_would_only_save_is_not_shown_as_done(rolling):
    rolling.play.faults.add("must_send_by_hand")

    assert steer(rolling, Action.PAUSE) == [("paused", 1), ("rolling_out", 10)]
    assert "Play Console" in rolling.android.needs
    assert rolling.play.counts["commits"] == 1


def test_a_storage_that_overwrites_keeps_a_file_that_is_given_again(world, settings):
    storage = {
        "BACKEND": "django.core.files.storage.FileSystemStorage",
        "OPTIONS": {"location": world.root / "bucket", "allow_overwrite": True},
    }
    settings.STORAGES = {**settings.STORAGES, "releases": storage}
    acme = world.android_brand()
    source = Source(files={Platform.ANDROID: str(acme.folder / "1.7.5-42.aab")})
    steering.cancel(acme.start(source=source))
    acme.start(source=source)

    reconciling.reconcile()
    world.work()

    assert acme.release.state == "in_review"


def test_an_import_cannot_point_an_open_release_at_another_app(world):
    acme = world.brand()
    release = acme.start()
    path = world.root / "fleet.csv"
    path.write_text("slug,package_name\nacme,example.other\n")

    with pytest.raises(
        ManifestError, match=r"package_name: It cannot change while 1\.7\.5 is open"
    ):
        fleet.import_apps(path)

    steering.cancel(release)
    assert fleet.import_apps(path).changed == ["acme"]
