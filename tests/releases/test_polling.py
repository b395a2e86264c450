"""What is asked again and again must not read through the finished jobs."""

import time
from unittest.mock import Mock

import jobs
from jobs.models import Job
from releases import rehearsal
from releases.cli import progress
from releases.handlers import reconciling
from tests.plans import no_scan_of_jobs
from tests.releases.conftest import releases


def test_a_command_waits_for_its_flow_and_its_reads(world, monkeypatch):
    monkeypatch.setattr(jobs, "has_worker", lambda _: True)
    clock = Mock(strftime=time.strftime, sleep=lambda _: world.work())
    monkeypatch.setattr(progress, "time", clock)
    acme = world.ios_brand()

    with no_scan_of_jobs():
        releases("start", "acme", rehearsal.VERSION)
        acme.apple.reject()
        releases("reconcile", "acme")

    assert acme.release.state == "rejected"


def test_a_rehearsal_is_removed_with_its_reads(world):
    with no_scan_of_jobs(), rehearsal.rehearsing() as fleet:
        fleet.start_many(1, {}, 1)
        world.work()
        assert reconciling.read_now(fleet.submissions)

    assert not Job.objects.exists()
