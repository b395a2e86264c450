from datetime import timedelta

import pytest
from django.utils import timezone

from releases.artifacts.storage import storage_of
from releases.handlers import reconciling
from releases.models import Submission


def test_the_scheduled_reconciler_follows_a_release_to_live_and_clears_its_files(world):
    acme = world.brand()
    acme.ship()
    name = acme.ios.artifact
    acme.apple.approve()
    acme.play.approve("APPROVED_NOT_PUBLISHED")
    reconciling.reconcile()
    assert not world.jobs.unfinished()

    Submission.objects.update(next_read_at=timezone.now())
    reconciling.reconcile()
    world.work()
    assert (acme.ios.state, acme.android.state) == ("live", "approved")
    assert "Publish it in the Play Console" in acme.android.attention

    reconciling.reconcile()
    assert not storage_of(acme.app).exists(name)
    assert storage_of(acme.app).exists(acme.android.artifact)


def test_a_submit_that_vanishes_after_it_was_confirmed_is_resent(world):
    acme = world.ios_brand()
    acme.ship()
    acme.apple.move("READY_FOR_REVIEW", "READY_FOR_REVIEW")

    world.reconcile()
    assert acme.apple.counts["submit_calls"] == 1
    world.reconcile(times=2)

    assert acme.states("ios")[2:] == ["in_review", "submitting", "in_review"]
    assert (acme.apple.counts["drafts"], acme.apple.counts["submit_calls"]) == (1, 2)


def test_resending_is_bounded(world):
    acme = world.ios_brand()
    acme.ship()
    Submission.objects.update(resends=3)
    acme.apple.move("READY_FOR_REVIEW", "READY_FOR_REVIEW")

    world.reconcile(times=3)

    assert "keeps dropping" in acme.ios.attention


def test_a_version_that_a_person_took_out_and_is_editing_is_not_resent(world):
    acme = world.ios_brand()
    acme.ship()
    acme.apple.withdraw()
    acme.apple.add_item(acme.apple.add_draft(), acme.apple.version)

    world.reconcile(times=4)

    assert acme.release.state == "withdrawn"
    assert acme.apple.counts["submit_calls"] == 1


def test_builds_that_a_person_sent_from_the_consoles_are_adopted(world):
    acme = world.brand()
    acme.ship()
    acme.apple.reject()
    acme.play.reject()
    world.reconcile()
    acme.apple.submit_by_hand("50")
    acme.play.release_by_hand(51, "51 (1.7.5)")

    world.reconcile()

    acme.app.refresh_from_db()
    assert acme.release.state == "in_review"
    assert (acme.ios.build_number, acme.android.build_number) == ("50", "51")
    assert acme.app.last_build_number == 51


def test_a_failed_submit_that_a_person_finished_is_adopted(world):
    acme = world.ios_brand("version_missing_screenshot")
    acme.ship()
    acme.apple.submit_by_hand()

    world.reconcile()

    assert (acme.release.state, acme.ios.needs) == ("in_review", "")


def test_a_later_release_from_the_console_supersedes_ours(world):
    acme = world.android_brand()
    acme.ship()
    acme.play.release_by_hand(60, "1.8.0")

    world.reconcile()

    assert acme.release.state == "superseded"


@pytest.mark.parametrize("state", ["ON_HOLD_FOR_MARS", "IN_REVIEW"])
def test_an_unknown_or_contradictory_state_is_kept_and_raised_if_it_lasts(world, state):
    acme = world.ios_brand()
    acme.ship()
    acme.apple.move(state, "COMPLETING")

    world.reconcile()
    assert acme.release.state == "in_review"
    world.reconcile(times=2)

    world.traffic.clear()  # A word that Apple has yet to invent is not in its document.
    assert acme.release.state == "needs_person"
    assert state in acme.ios.store_state
    assert state in acme.ios.attention


def test_a_store_that_cannot_be_read_is_reported_once_and_changes_no_state(world):
    acme = world.android_brand()
    acme.ship()
    confirmed_at = acme.android.confirmed_at
    account, acme.play.account = acme.play.account, "another"

    world.reconcile(times=3)
    assert (acme.release.state, acme.android.confirmed_at) == ("in_review", confirmed_at)
    assert "Invite the service account" in acme.android.needs
    assert world.jobs.filter(state="failed").count() == 1
    assert acme.android.next_read_at < timezone.now() + timedelta(minutes=16)

    acme.play.account = account
    world.reconcile()
    assert acme.android.needs == ""
