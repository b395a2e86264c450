import copy
import io
import json
import os

import psutil
import pytest
from django.core.management import call_command

import jobs
from jobs.models import Job
from jobs.testing import run_jobs
from jobs.testing.server import serve
from releases import starting
from releases.artifacts import samples
from releases.artifacts.identity import Identity
from releases.handlers import reconciling
from releases.models import App, Submission
from releases.rehearsal import VERSION
from releases.standin import StandIn, brands
from tests.releases import contracts

FULL_SIZE = bool(os.environ.get("FULL_SIZE"))


class Brand:
    """A real app, whose stores' addresses in settings are the stand-in's."""

    def __init__(self, world, slug, faults, fields):
        self.world, self.folder = world, world.root / slug
        self.app = App.objects.create(
            **brands.add(world.stand_in, world.root, slug, faults) | fields
        )
        self.apple = world.stand_in.apple.apps[f"example.{slug}"]
        self.play = world.stand_in.play.apps[f"example.{slug}"]
        for number in ("42", "43"):
            self.artifacts(VERSION, number)

    def artifacts(self, version, number, *, identifier=None, padding=0):
        """The files that the build command will hand over."""
        identity = Identity(identifier or f"example.{self.app.slug}", version, number)
        paths = [self.folder / f"{version}-{number}{suffix}" for suffix in (".ipa", ".aab")]
        return [samples.write(path, identity, padding=padding) for path in paths]

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text, encoding="utf-8")

    def start(self, version=VERSION, **options):
        return starting.start(self.app, starting.Request(version, **options)).release

    def ship(self, version=VERSION, **options):
        self.start(version, **options)
        self.world.work()
        return self.release

    @property
    def release(self):
        return self.app.releases.latest("pk")

    @property
    def ios(self):
        return self.release.submissions.get(platform="ios")

    @property
    def android(self):
        return self.release.submissions.get(platform="android")

    @property
    def history(self):
        return "\n".join(self.release.events.values_list("message", flat=True))

    def states(self, platform):
        changes = self.release.events.filter(platform=platform).exclude(state="")
        return list(changes.values_list("state", flat=True))

    def job(self, name):
        named = Job.objects.filter(handler=f"releases.{name}", flow_id__in=self.release.flow_ids)
        return named.order_by("pk").last()


class World:
    def __init__(self, root, stand_in, url):
        self.root, self.stand_in, self.url = root, stand_in, url
        self.traffic = []
        stand_in.observers.append(self._record)

    def brand(self, *faults, slug="acme", **fields):
        return Brand(self, slug, faults, fields)

    def ios_brand(self, *faults, **fields):
        return self.brand(*faults, package_name="", **fields)

    def android_brand(self, *faults, **fields):
        return self.brand(*faults, bundle_id="", **fields)

    def work(self):
        run_jobs()
        reconciling.notice_broken_jobs(Submission.objects.all())

    def step(self):
        """Run what is due, having first moved any waiting job's time up to now."""
        assert Job.objects.unfinished().exists(), "Nothing is left to run."
        jobs.run_now(Job.objects.unfinished())
        run_jobs(skip_delays=False)

    def reconcile(self, times=1):
        for _ in range(times):
            self.read_now()
            self.work()

    def read_now(self):
        reconciling.read_now(Submission.objects.all())

    @property
    def jobs(self):
        return Job.objects.order_by("pk")

    def requests(self, method, part):
        return [sent for sent, _ in self.traffic if sent.method == method and part in sent.path]

    def _record(self, request, reply):
        self.traffic.append((request, copy.deepcopy(reply)))


@pytest.fixture
def world(db, settings, tmp_path):
    """Both stores, in the stand-in. Every exchange with it must fit the vendors' documents."""
    (tmp_path / "uploads").mkdir()
    stand_in = StandIn(tmp_path / "uploads")
    built = "{root}/{app}/{version}-{build_number}"
    with serve(stand_in) as url:
        settings.JOBS = {**settings.JOBS, "SECRETS_DIR": tmp_path / "keys"}
        settings.RELEASES = {
            "ROOT": tmp_path,
            "APPLE_URL": url,
            "PLAY_URL": url,
            "PLAY_TOKEN_URL": f"{url}/token",
            "BUILDS": {
                "ios": {"command": ["cp", f"{built}.ipa", "{output}"]},
                "android": {"command": ["cp", f"{built}.aab", "{output}"]},
            },
        }
        world = World(tmp_path, stand_in, url)
        yield world
    for request, reply in world.traffic:
        contracts.validate(request, reply)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def releases(*arguments):
    """Run the `releases` command in this process, and return its output."""
    out = io.StringIO()
    call_command("releases", *map(str, arguments), stdout=out, stderr=io.StringIO())
    return json.loads(out.getvalue()) if "--json" in arguments else out.getvalue()
