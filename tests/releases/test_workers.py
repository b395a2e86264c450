"""With real worker processes. FULL_SIZE=1 gives 200 apps and a 1 GB artifact."""

import contextlib
import json
import os
import random
import subprocess
import sys
import time

import psutil
import pytest

import jobs
from jobs.models import Job
from releases import steering
from releases.handlers.stage import REAL_QUEUES
from releases.models import App, Release
from tests.releases.conftest import FULL_SIZE, has_ended, releases
from tests.support import CHECKOUT, wait_until

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.timeout(1800)]
MB = 1024 * 1024


def rehearse(*arguments):
    command = [sys.executable, "-m", "django", "releases", "rehearse", "--json", *arguments]
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.releases.host_settings"}
    return subprocess.Popen(command, cwd=CHECKOUT, env=environment, stdout=subprocess.PIPE)


@pytest.fixture
def workers_see_the_world(world, settings, monkeypatch):
    monkeypatch.setenv("SECRETS_DIR", str(world.root / "keys"))
    return lambda: monkeypatch.setenv("RELEASES", json.dumps(settings.RELEASES, default=str))


@pytest.mark.parametrize("kills", ["calm", "killed"] if FULL_SIZE else ["killed"])
def test_a_fleet_reaches_review_with_everything_sent_once(kills, record_property):
    count, chance, killed = 200 if FULL_SIZE else 10, random.Random(1), 0
    faults = ["submit_dropped=0.3", "commit_ambiguous=0.3"]
    faults += [] if FULL_SIZE else ["leftover_draft=0.3"]

    with rehearse(f"--apps={count}", "--seed=1", *(f"--fault={one}" for one in faults)) as process:
        done = Job.objects.filter(state="succeeded", handler__startswith="releases.rehearsal")
        next_kill = 5
        while process.poll() is None:
            if kills == "killed" and done.count() >= next_kill:
                killed += kill_a_worker(process, chance)
                next_kill = done.count() + chance.randint(10, 30)
            time.sleep(0.1)
        report = json.load(process.stdout)

    record_property("workers killed", killed)
    once = {"state": "in_review", "apple_uploads": 1, "apple_submissions": 1, "play_commits": 1}
    assert report == {"apps": [{"app": f"brand-{n + 1:03}", **once} for n in range(count)]}
    assert process.returncode == 0
    assert bool(killed) == (kills == "killed")
    assert not App.objects.exists()


def kill_a_worker(process, chance):
    with contextlib.suppress(psutil.Error, IndexError):
        supervisor = psutil.Process(process.pid).children()[0]
        chance.choice(supervisor.children()).kill()
        return True
    return False


def test_a_large_artifact_is_streamed(world, workers_see_the_world, record_property):
    size = 1024 * MB if FULL_SIZE else 96 * MB
    small, large = world.brand(slug="small"), world.brand(slug="large")
    large.artifacts("1.7.5", "42", padding=size)
    workers_see_the_world()

    def ship(brand, watch):
        brand.start()

        def is_in_review():
            watch()
            jobs.run_now(Job.objects.unfinished())
            return brand.release.state not in ("building", "submitting")

        wait_until(is_in_review, timeout=900, interval=0.05)

    with jobs.workers(REAL_QUEUES, processes=1) as pool:
        ship(small, watch=lambda: None)
        (worker,) = map(psutil.Process, pool.worker_pids())
        sizes = [worker.memory_info().rss]
        ship(large, watch=lambda: sizes.append(worker.memory_info().rss))

    record_property("growth in MB", round((max(sizes) - sizes[0]) / MB, 1))
    assert large.release.state == "in_review"
    assert large.play.counts["bytes"] == large.android.artifact_size > size
    assert max(sizes) - sizes[0] < min(100 * MB, size / 3)


@pytest.mark.parametrize("end", ["cancel", "kill"])
def test_a_builds_processes_end_with_its_job(world, settings, workers_see_the_world, end):
    script = "sleep 600 & echo $! > {root}/pid.new; mv {root}/pid.new {root}/pid; wait"
    settings.RELEASES["BUILDS"]["ios"] = {"command": ["sh", "-c", script]}
    workers_see_the_world()
    release = world.ios_brand().start()

    with jobs.workers(["releases-ios"], processes=1, grace=0) as pool:
        wait_until((world.root / "pid").exists, timeout=90)
        grandchild = int((world.root / "pid").read_text())
        if end == "kill":
            jobs.pause(queue="releases-ios")
            psutil.Process(pool.worker_pids()[0]).kill()
        else:
            steering.cancel(release)

        wait_until(lambda: has_ended(grandchild))


def test_start_can_run_its_own_workers_and_shows_progress(world, workers_see_the_world):
    world.android_brand()
    workers_see_the_world()

    said = releases("start", "acme", "1.7.5", "--work")

    assert "acme 1.7.5 for Android: In review. Google Play says IN_REVIEW." in said
    assert Release.objects.get().state == "in_review"
