"""Once a store has a build, only a reading of that store can close the release as cancelled."""

import pytest

from releases import steering
from releases.planning import Source

BUILDS = pytest.mark.parametrize("build", [None, Source()], ids=["same build", "new build"])


def rejected(brand):
    brand.ship()
    (brand.apple if brand.app.bundle_id else brand.play).reject()
    brand.world.reconcile()
    assert brand.release.state == "rejected"
    return brand


@BUILDS
def test_a_cancel_after_a_resubmit_withdraws_what_apple_still_has(world, build):
    acme = rejected(world.ios_brand())
    acme.apple.submit_by_hand()
    steering.resubmit(acme.release, build=build)

    steering.cancel(acme.release)
    assert acme.release.state == "cancelling"
    world.reconcile()

    assert acme.release.state == "cancelled"
    assert acme.apple.version["appVersionState"] == "DEVELOPER_REJECTED"


@BUILDS
def test_a_cancel_after_a_resubmit_shows_what_play_still_has(world, build):
    acme = world.android_brand("must_send_by_hand")
    acme.ship()
    world.reconcile()
    acme.play.send_by_hand()
    steering.resubmit(acme.release, build=build)

    steering.cancel(acme.release)
    world.reconcile(times=4)
    assert acme.release.state == "cancelling"
    assert "Remove it in the store's console" in acme.android.needs

    acme.play.approve()
    world.reconcile()
    assert (acme.release.state, acme.android.build_number) == ("live", "42")
    assert "Someone sent" not in acme.history


def test_a_rejected_release_is_read_before_it_is_cancelled(world):
    acme = rejected(world.ios_brand())
    acme.apple.submit_by_hand()

    steering.cancel(acme.release)
    world.reconcile()

    assert (acme.release.state, acme.apple.counts["cancels"]) == ("cancelled", 1)


def test_a_rejected_release_that_the_store_agrees_with_is_cancelled_by_one_read(world):
    acme = rejected(world.android_brand())

    steering.cancel(acme.release)
    world.work()

    assert acme.states("android")[-2:] == ["cancelling", "cancelled"]


def test_an_old_rejection_in_plays_lagging_list_does_not_confirm_a_cancel(world):
    acme = rejected(world.android_brand())
    acme.write("android/en-US/title.txt", "Acme Eats")
    acme.play.faults.add("commit_ambiguous")
    steering.resubmit(acme.release, build=None)
    while acme.play.counts["commits"] < 2:
        world.step()
    acme.play.reviews["production", 42] = "NOT_APPROVED"

    steering.cancel(acme.release)
    world.reconcile(times=4)

    assert acme.release.state == "cancelling"
