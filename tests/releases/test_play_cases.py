"""Faults that people have reported of Google Play."""

import pytest

from releases import steering
from releases.errors import NotAllowed
from releases.planning import Source
from releases.states import Action


def test_a_lost_edit_is_replayed_and_everything_lands_in_one_commit(world):
    acme = world.android_brand("edit_invalidated")

    assert acme.ship().state == "in_review"

    assert (acme.play.counts["edits"], acme.play.counts["commit_calls"]) == (2, 1)
    assert list(acme.play.content.bundles) == [42]
    assert acme.play.content.listings["en-US"]["shortDescription"] == "Order ahead, skip the line"
    assert acme.play.content.tracks["production"][0]["versionCodes"] == ["42"]


def test_the_reconciler_leaves_the_edit_of_a_waiting_job_alone(world):
    acme = world.android_brand(rollout_percent=10)
    first = acme.ship()
    acme.play.approve()
    world.reconcile()
    acme.play.faults.add("daily_save_quota")
    acme.artifacts("1.7.6", "43")
    acme.start("1.7.6")
    world.step()
    edits = acme.play.counts["edits"]

    world.read_now()
    world.step()
    assert acme.play.counts["edits"] == edits
    world.stand_in.next_day()
    world.work()

    first.refresh_from_db()
    assert (first.state, acme.release.state) == ("rolling_out", "in_review")
    assert (acme.play.counts["edits_displaced"], acme.play.counts["uploads"]) == (0, 2)


def test_every_job_that_opens_an_edit_is_in_the_packages_group(world):
    acme = world.android_brand(rollout_percent=10)
    acme.ship()
    acme.play.approve()
    world.reconcile()
    steering.steer(acme.release, Action.PAUSE)

    names = [f"releases.{verb}_android" for verb in ("submit", "follow", "steer")]
    places = world.jobs.filter(handler__in=names).values_list("queue", "group")
    assert list(places) == [("releases-google-play", "example.acme")] * 3


def test_a_release_that_must_be_sent_by_hand_waits_for_a_person(world):
    acme = world.android_brand("must_send_by_hand")
    assert acme.ship().state == "needs_person"
    assert "Send for review" in acme.android.attention

    acme.play.send_by_hand()
    world.reconcile()
    assert acme.states("android") == ["building", "submitting", "needs_person", "in_review"]

    acme.play.approve()
    acme.artifacts("1.7.6", "43")
    assert acme.ship("1.7.6").state == "in_review"
    flags = ["changesNotSentForReview" in one.query for one in world.requests("POST", ":commit")]
    assert flags == [False, True, False]


def test_a_track_in_progress_is_not_taken_for_live(world):
    acme = world.android_brand("track_hides_review", rollout_percent=10)
    acme.ship()
    assert acme.play.content.tracks["production"][0]["status"] == "inProgress"

    world.reconcile(times=2)
    assert (acme.release.state, acme.android.needs) == ("in_review", "")
    with pytest.raises(NotAllowed, match="Android is in_review"):
        steering.steer(acme.release, Action.WIDEN, percent=50)
    world.reconcile()

    assert acme.states("android") == ["building", "submitting", "in_review", "rejected"]
    assert acme.play.counts["commit_calls"] == 1


def test_a_version_code_used_by_this_same_bundle_is_no_obstacle(world):
    acme = world.android_brand("version_code_used")

    assert acme.ship().state == "in_review"
    assert acme.play.counts["commits"] == 1


@pytest.mark.parametrize("fault", ["version_code_other_hash", "version_code_unlisted"])
def test_a_version_code_used_otherwise_needs_a_new_build_number(world, fault):
    acme = world.android_brand(fault)
    assert acme.ship().state == "needs_person"
    assert "new build number" in acme.android.attention
    assert acme.play.counts["commit_calls"] == 0

    steering.resubmit(acme.release, build=Source())
    world.work()

    assert (acme.release.state, acme.android.build_number) == ("in_review", "43")


def test_an_ambiguous_commit_lands_once(world):
    acme = world.android_brand("commit_ambiguous")

    assert acme.ship().state == "in_review"

    counts = acme.play.counts
    assert (counts["edits"], counts["uploads"], counts["commit_calls"]) == (1, 1, 2)
    assert (counts["commits"], counts["reviews_cancelled"]) == (1, 0)


def test_an_ambiguous_commit_is_not_repeated_while_the_release_list_lags(world, monkeypatch):
    acme = world.android_brand("commit_ambiguous")
    listed = acme.play.list_releases
    monkeypatch.setattr(
        acme.play, "list_releases", lambda track: listed(track) * (acme.play.counts["edits"] > 1)
    )

    assert acme.ship().state == "in_review"
    assert (acme.play.counts["uploads"], acme.play.counts["commit_calls"]) == (1, 2)


def test_the_daily_quota_defers_one_brand_and_spends_no_attempt(world):
    acme, other = world.android_brand("daily_save_quota"), world.android_brand(slug="other")
    acme.start()
    other.start()
    for _ in range(12):
        world.step()
    assert (acme.release.state, other.release.state) == ("submitting", "in_review")
    assert "Daily save quota exceeded" in acme.android.note
    assert acme.job("submit_android").attempts == 0

    world.stand_in.next_day()
    world.work()

    assert acme.release.state == "in_review"
    assert (acme.play.counts["uploads"], acme.play.counts["commits"]) == (1, 1)


def test_an_unchanged_listing_causes_no_commit(world):
    acme = world.android_brand()
    acme.ship()
    acme.play.reject()
    world.reconcile()

    steering.resubmit(acme.release, build=None)
    world.work()

    assert (acme.play.counts["commit_calls"], acme.play.counts["listing_writes"]) == (1, 1)
    assert acme.release.state == "rejected"
    assert "nothing was committed" in acme.history


@pytest.mark.parametrize("track", ["production", "beta"])
def test_a_running_review_is_waited_for_and_never_cancelled(world, track):
    acme = world.android_brand()
    acme.play.release_by_hand(41, "1.7.4", track)
    acme.start()
    world.step()
    assert "would cancel that review" in acme.android.note

    acme.play.approve()
    world.work()

    assert acme.release.state == "in_review"
    assert (acme.play.counts["commits"], acme.play.counts["reviews_cancelled"]) == (1, 0)


def test_another_bundle_in_review_under_our_version_code_is_not_taken_for_ours(world):
    acme = world.android_brand()
    acme.play.release_by_hand(42, "1.7.5")

    acme.ship()
    world.reconcile()

    assert acme.release.state == "needs_person"
    assert "used by another bundle" in acme.android.attention


def test_a_commit_that_google_took_is_not_repeated_though_the_listing_has_changed(
    world, monkeypatch
):
    acme = world.android_brand()
    listed = acme.play.list_releases
    monkeypatch.setattr(
        acme.play, "list_releases", lambda track: listed(track) * (acme.play.counts["edits"] > 1)
    )
    acme.start()
    while not acme.play.counts["commits"]:
        world.step()
    acme.play.content.listings["en-US"]["shortDescription"] = "Changed in the Console"
    acme.play.approve()

    world.work()

    assert (acme.release.state, acme.play.counts["commit_calls"]) == ("live", 1)


def test_a_refused_commit_does_not_hide_an_earlier_one_that_landed(world, monkeypatch):
    acme = world.android_brand("commit_ambiguous")
    listed = acme.play.list_releases
    monkeypatch.setattr(
        acme.play,
        "list_releases",
        lambda track: listed(track) * (acme.play.counts["commit_calls"] > 2),
    )
    acme.start()
    while not acme.play.counts["commits"]:
        world.step()
    acme.play.content.listings["en-US"]["shortDescription"] = "Changed in the Console"

    commit = acme.play.commit

    def commit_as_the_review_ends(*arguments):
        try:
            commit(*arguments)
        finally:
            acme.play.approve()

    monkeypatch.setattr(acme.play, "commit", commit_as_the_review_ends)

    world.work()

    assert (acme.release.state, acme.play.counts["commits"]) == ("live", 1)


def test_a_later_draft_does_not_close_a_release_that_is_slow_to_be_listed(world, monkeypatch):
    acme = world.android_brand()
    draft = {
        "releaseName": "2.0.0",
        "activeArtifacts": [{"versionCode": 99}],
        "releaseLifecycleState": "RELEASE_LIFECYCLE_STATE_DRAFT",
    }
    listed = acme.play.list_releases
    monkeypatch.setattr(
        acme.play,
        "list_releases",
        lambda track: [draft, *listed(track) * (acme.play.counts["edits"] > 1)],
    )

    assert acme.ship().state == "in_review"
