import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.management import CommandError
from django.utils import timezone

import jobs
from jobs.models import Job
from jobs.testing import run_jobs
from releases import probing, rehearsal
from releases.errors import BadInput
from releases.handlers import reconciling
from releases.models import App, Rehearsal, Submission
from releases.standin import faults
from releases.stores import connect
from tests.releases.conftest import FULL_SIZE, releases

ENDINGS = {
    "already_in_review_other_build": "needs_person",
    "key_refused": "failed",
    "must_send_by_hand": "needs_person",
    "submit_dropped_always": "needs_person",
    "track_hides_review": "rejected",
    "upload_failed": "failed",
    "version_code_other_hash": "needs_person",
    "version_code_unlisted": "needs_person",
    "version_missing_screenshot": "failed",
    "withdrawn_looks_complete": "withdrawn",
}


@pytest.fixture
def fleet(world):
    """Here the world's stand-in plays the real stores, which a rehearsal must never reach."""
    with rehearsal.rehearsing() as fleet:
        yield fleet
    assert not world.traffic


def test_every_fault_can_be_rehearsed(fleet):
    # By default, one for each way in which a rehearsal has to wait or end. All have other tests.
    few = [*rehearsal.LATE_FAULTS, "daily_save_quota", "rate_limited", "upload_failed"]
    names = list(faults.FAULTS) if FULL_SIZE else [*few, "must_send_by_hand"]
    for name in names:
        fleet.start(name.replace("_", "-"), [name])

    def work():
        jobs.run_now(Job.objects.unfinished())
        run_jobs(skip_delays=False)
        fleet.submissions.exclude(next_read_at=None).update(next_read_at=timezone.now())

    assert fleet.wait(timeout=150, on_tick=work)

    found = {one.faults[0]: (one.state, one.defect) for one in fleet.outcomes()}
    assert found == {name: (ENDINGS.get(name, "in_review"), "") for name in names}


def test_a_rehearsal_leaves_real_apps_and_their_jobs_alone(world, fleet):
    real = world.brand(slug="brand")
    real.start()
    fleet.start("brand")

    ran = run_jobs(rehearsal.QUEUE)

    assert all(job.handler.startswith("releases.rehearsal.") for job in ran)
    assert (real.release.state, fleet.outcomes()[0].state) == ("building", "in_review")


def test_real_workers_and_the_reconciler_take_a_rehearsals_app_to_the_stand_in_only(world, fleet):
    fleet.start("brand")

    world.work()
    world.reconcile()

    assert [
        one.problem for one in probing.probe(list(App.objects.select_related("rehearsal")))
    ] == ["", ""]
    assert fleet.outcomes()[0].state == "in_review"


def test_a_rehearsals_app_cannot_be_given_a_real_key_or_another_address(world, fleet):
    real = world.brand()
    app = fleet.start("brand").app

    with pytest.raises(BadInput, match="another host"):
        connect.play(app).api.call("GET", world.url)
    app.asc_key = real.app.asc_key
    with pytest.raises(BadInput, match="asc_key"):
        connect.apple(app)


def test_a_worker_on_another_machine_leaves_a_rehearsals_jobs(fleet):
    fleet.start("brand")
    shutil.rmtree(fleet.row.folder)

    assert {job.note for job in run_jobs(skip_delays=False)} == {
        "This rehearsal runs on another machine."
    }


def test_the_reconciler_removes_a_rehearsal_whose_process_died(world, fleet):
    fleet.start("brand")
    world.work()
    fleet.start("late")
    Rehearsal.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    world.read_now()
    assert all(job.did_nothing for job in run_jobs())

    reconciling.reconcile()

    assert [model.objects.count() for model in (App, Submission, Job)] == [0, 0, 0]
    assert not Path(fleet.row.folder).exists()


def test_a_duplicate_or_a_false_claim_is_reported_as_a_defect(world, fleet):
    fleet.start("brand")
    world.work()
    apple = fleet.stand_in.apple.apps["example.brand"]
    apple.counts["uploads"] += 1
    apple.withdraw()

    assert fleet.outcomes()[0].defect == "Something was sent twice. The stores do not have it."


def test_the_seed_picks_which_apps_meet_a_fault():
    hands = faults.deal({"submit_dropped": 0.3, "upload_failed": 0.001}, 200, seed=1)

    assert sum("submit_dropped" in hand for hand in hands) == 60
    assert sum("upload_failed" in hand for hand in hands) == 1
    assert hands == faults.deal({"upload_failed": 0.001, "submit_dropped": 0.3}, 200, seed=1)
    assert hands != faults.deal({"submit_dropped": 0.3, "upload_failed": 0.001}, 200, seed=2)


@pytest.mark.parametrize(
    ("argument", "said"),
    [
        ("--fault=submit_droped", "Did you mean submit_dropped"),
        ("--fault=submit_dropped=30", "from 0 to 1"),
        ("--fault=submit_dropped=nan", "from 0 to 1"),
        ("--apps=0", "from 1 to 5,000"),
    ],
)
def test_a_bad_option_is_named(argument, said):
    with pytest.raises(CommandError, match=said):
        releases("rehearse", argument)
