"""Faults that people have reported of App Store Connect."""

from jobs.testing import run_jobs
from releases import steering
from releases.planning import Source
from releases.stores.apple.client import AppleApp


def test_a_dropped_submit_is_caught_and_the_same_submission_is_sent_again(world):
    acme = world.ios_brand("submit_dropped")
    acme.start()
    while not acme.apple.counts["submit_calls"]:
        world.step()
    assert (acme.release.state, acme.ios.confirmed_at) == ("submitting", None)

    world.work()

    assert acme.release.state == "in_review"
    assert (acme.apple.counts["submit_calls"], acme.apple.counts["submissions"]) == (2, 1)
    assert len(acme.apple.all("reviewSubmissions")) == 1
    assert "sent again" in acme.history


def test_a_submit_that_is_always_dropped_ends_in_an_alert(world, caplog):
    acme = world.ios_brand("submit_dropped_always")

    acme.ship()

    assert acme.states("ios") == ["building", "submitting", "needs_person"]
    assert "never confirmed it and says READY_FOR_REVIEW" in acme.ios.attention
    assert acme.apple.counts["submit_calls"] == 8
    assert "acme 1.7.5 for iOS has stopped" in caplog.text


def test_a_submit_whose_reply_is_lost_is_found_by_reading(world):
    acme = world.ios_brand("already_in_review")

    assert acme.ship().state == "in_review"
    assert acme.apple.counts["submit_calls"] == 1


def test_a_review_of_another_build_is_a_conflict_and_is_not_cancelled(world):
    acme = world.ios_brand("already_in_review_other_build")

    acme.ship()
    world.reconcile()

    assert acme.release.state == "needs_person"
    assert "with build 9000, not 42" in acme.ios.attention
    assert acme.apple.counts["writes"] == 0


def test_a_version_that_is_not_ready_is_waited_for(world):
    acme = world.ios_brand("version_not_ready")

    assert acme.ship().state == "in_review"
    assert (acme.apple.counts["drafts"], acme.apple.counts["submit_calls"]) == (1, 2)
    assert not acme.job("submit_ios").error


def test_a_missing_screenshot_fails_at_once_with_the_nested_cause(world):
    acme = world.ios_brand("version_missing_screenshot")

    assert acme.ship().state == "failed"
    assert "A screenshot for iPhone 6.5-inch is required" in acme.ios.attention
    assert acme.apple.counts["submit_calls"] == 1


def test_a_leftover_draft_is_submitted_and_none_is_created(world):
    acme = world.ios_brand("leftover_draft")

    assert acme.ship().state == "in_review"
    assert (acme.apple.counts["drafts"], acme.apple.counts["submissions"]) == (0, 1)


def test_a_draft_with_other_peoples_items_is_not_submitted(world):
    acme = world.ios_brand("leftover_draft")
    acme.apple.add_item(acme.apple.submission, None)

    assert acme.ship().state == "needs_person"
    assert "someone else added" in acme.ios.attention
    assert acme.apple.counts["submit_calls"] == 0


def test_an_open_rejection_stops_the_next_version_until_replacing_it_is_allowed(world):
    acme = world.ios_brand("rejected_stays_open")
    assert acme.ship().state == "needs_person"
    assert "1.7.4 was rejected" in acme.ios.attention
    assert acme.apple.counts["writes"] == 0

    steering.retry(acme.release, replace_rejected=True)
    world.work()

    assert acme.release.state == "in_review"
    assert (acme.apple.counts["cancels"], acme.apple.counts["submissions"]) == (1, 1)
    assert acme.apple.version["versionString"] == "1.7.5"
    assert acme.apple.version.link("build")["version"] == "42"


def test_a_withdrawn_version_is_not_taken_for_approved_and_is_not_resubmitted(world):
    acme = world.ios_brand("withdrawn_looks_complete")
    assert acme.ship().state == "in_review"

    world.reconcile(times=4)

    assert acme.apple.submission["state"] == "COMPLETE"
    assert acme.release.state == "withdrawn"
    assert acme.apple.counts["submit_calls"] == 1


def test_a_build_that_is_slow_to_show_is_uploaded_once_and_holds_no_worker(world):
    acme = world.ios_brand("upload_without_build")
    acme.start()
    while "processing" not in acme.ios.note:
        world.step()
    assert run_jobs(skip_delays=False) == []

    world.work()

    assert acme.release.state == "in_review"
    assert (acme.apple.counts["uploads"], acme.apple.counts["parts"]) == (1, 1)


def test_a_failed_upload_shows_apples_code_and_promote_never_runs(world):
    acme = world.brand("upload_failed")

    assert acme.ship().state == "failed"
    assert "ITMS-90683" in acme.ios.attention
    assert not acme.job("submit_ios")
    assert not acme.job("submit_android")
    assert acme.play.counts["edits"] == 0


def test_a_slow_clock_and_one_refused_token_do_no_harm(world):
    acme = world.ios_brand("token_refused")

    assert acme.ship().state == "in_review"
    assert [reply.status for _, reply in world.traffic].count(401) == 1


def test_a_key_that_is_always_refused_stops_that_brand_alone(world):
    acme, other = world.ios_brand("key_refused"), world.ios_brand(slug="other")
    acme.start()

    other.ship()

    assert (acme.release.state, other.release.state) == ("failed", "in_review")
    assert "refuses the credentials of key ACME" in acme.ios.attention


def test_only_changed_fields_are_written_and_to_the_editable_app_info(world):
    acme = world.ios_brand("app_info_locked")

    assert acme.ship().state == "in_review"

    (patch,) = world.requests("PATCH", "appInfoLocalizations")
    assert patch.json["data"]["attributes"] == {"subtitle": "Order ahead, skip the line"}
    texts = acme.apple.all("appInfoLocalizations")
    assert [text["subtitle"] for text in texts] == [None, "Order ahead, skip the line"]


def test_a_first_version_gets_its_text_and_the_skipped_notes_are_reported(world):
    acme = world.ios_brand("first_version")

    assert acme.ship().state == "in_review"

    (text,) = acme.apple.all("appStoreVersionLocalizations")
    assert (text["description"], text["whatsNew"]) == ("The Acme app.", None)
    assert "Release notes were skipped" in acme.history


def test_an_upload_that_apple_is_slow_to_list_is_not_made_again(world, monkeypatch):
    acme = world.ios_brand()
    listed = AppleApp.all
    monkeypatch.setattr(
        AppleApp,
        "all",
        lambda store, kind, params=None: (
            [] if kind == "buildUploads" else listed(store, kind, params)
        ),
    )

    assert acme.ship().state == "in_review"
    assert len(world.requests("POST", "/buildUploads")) == 1


def test_a_failed_upload_is_not_repeated_but_a_mended_file_may_keep_its_number(world):
    acme = world.ios_brand("upload_failed")
    acme.ship()
    acme.apple.faults.clear()
    steering.resubmit(acme.release, build=None)
    world.work()
    assert (acme.release.state, len(world.requests("POST", "/buildUploads"))) == ("failed", 1)

    acme.artifacts("1.7.5", "42", padding=100)
    steering.resubmit(acme.release, build=Source("42"))
    world.work()

    assert (acme.release.state, len(world.requests("POST", "/buildUploads"))) == ("in_review", 2)
