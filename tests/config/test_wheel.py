"""The built wheel, installed without extras in an environment of its own."""

import subprocess
from contextlib import suppress

import httpx
import psutil
import pytest

from config import extras
from config.servers import Child, Postgres, Redis
from tests.support import wait_until

HOST_SETTINGS = """
import os, environ
INSTALLED_APPS += ["django_rq", "jobs", "votes", *os.environ.get("MORE_APPS", "").split()]
DATABASES = {"default": environ.Env().db(default="postgres:///unused?host=/dev/null")}
RQ_QUEUES = {"default": {"URL": os.environ.get("REDIS_URL", "unix:///dev/null")}}
"""

MODELS = """
from django.db import models

class Counter(models.Model):
    side = models.TextField(primary_key=True)
    votes = models.IntegerField(default=0)
"""

HANDLERS = """
import jobs
from django.db.models import F
from .models import Counter

@jobs.handler(atomic=True)
def tally(winner: str) -> None:
    Counter.objects.filter(side=winner).update(votes=F("votes") + 1)
"""

ENQUEUE = """
import csv, os
from votes.handlers import tally
Counter.objects.bulk_create(Counter(side=side) for side in ("left", "right", "tie"))
with open(os.environ["VOTES"], newline="") as file:
    tally.enqueue_many({"winner": row["winner"]} for row in csv.DictReader(file))
"""


class Host:
    """A fresh `startproject` with one app."""

    def __init__(self, installed, folder, environment):
        self.manage = [installed / "python", "manage.py"]
        self.options = {"cwd": folder, "env": environment}
        subprocess.run(
            [installed / "django-admin", "startproject", "config", "."], check=True, **self.options
        )
        self.run("startapp", "votes")
        with (folder / "config" / "settings.py").open("a") as settings:
            settings.write(HOST_SETTINGS)
        (folder / "votes" / "models.py").write_text(MODELS)
        (folder / "votes" / "handlers.py").write_text(HANDLERS)

    def run(self, *arguments, check=True):
        done = subprocess.run(
            [*self.manage, *arguments], capture_output=True, text=True, check=False, **self.options
        )
        assert not (check and done.returncode), done.stderr
        return done


@pytest.fixture
def host(installed, tmp_path, bare_environment):
    return Host(installed, tmp_path, bare_environment)


@pytest.mark.timeout(400)
def test_votes_are_tallied_exactly_through_kills_and_flushes(host, shared_data, bare_environment):
    votes = shared_data / "tournaments" / "llmfao" / "crowd-comparisons.csv"
    with Postgres(options={"fsync": "off"}) as postgres, Redis() as redis, postgres.connect() as db:
        bare_environment.update(DATABASE_URL=postgres.url, REDIS_URL=redis.url, VOTES=str(votes))
        host.run("makemigrations", "votes")
        host.run("migrate")
        host.run("shell", "-c", ENQUEUE)

        def tallied():
            return db.execute("SELECT sum(votes) FROM votes_counter").fetchone()[0]

        def unfinished():
            return db.execute("SELECT FROM jobs_job WHERE state <> 'succeeded'").rowcount

        command = [*host.manage, "jobs", "worker", "--processes", "2"]
        with Child(command, **host.options) as supervisor:
            for mark in 1000, 3000, 5000:
                wait_until(lambda mark=mark: tallied() > mark, timeout=120, interval=0.02)
                for worker in supervisor.family()[1:]:
                    with suppress(psutil.NoSuchProcess):
                        worker.kill()
                redis.connect().flushdb()
                assert tallied() < 8931, "every kill must land while there is work left"
            wait_until(lambda: not unfinished(), timeout=240, interval=0.2)

        counters = dict(db.execute("SELECT side, votes FROM votes_counter"))
        assert counters == {"left": 2911, "right": 2549, "tie": 3471}


@pytest.mark.parametrize("app", extras.APPS)
def test_an_app_without_its_extra_names_the_install_command(app, host, installed, bare_environment):
    advice = f"pip install 'django-waybill[{app}]'"
    bare_environment["MORE_APPS"] = app

    command = [installed / "waybill", app]
    ours = subprocess.run(command, capture_output=True, text=True, check=False, **host.options)

    assert advice in ours.stderr
    assert advice in host.run("check", check=False).stderr


def test_the_engine_alone_brings_no_heavy_package_and_no_config(installed):
    (packages,) = installed.parent.glob("lib/*/site-packages")
    names = {path.name for path in packages.iterdir()}

    assert names >= {"waybill", "jobs", *extras.APPS}
    assert not names & {"config", "tests", "benchmarks", "numpy", "scipy", "cryptography"}


def test_the_waybill_command_runs_the_demo_of_the_apps_that_can_run(up, installed):
    site = up("--demo", program=[installed / "waybill"])

    assert "Log in" in httpx.get(site.url, follow_redirects=True, timeout=60).text
    (packages,) = installed.parent.glob("lib/*/site-packages")
    static = packages / "jobs" / "static"
    stylesheet = next(static.rglob("*.css")).relative_to(static)
    assert httpx.get(f"{site.url}/static/{stylesheet}", timeout=60).status_code == 200
