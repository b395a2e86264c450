import os
import signal
import subprocess
from contextlib import suppress

import pytest

from jobs.declare import registry
from jobs.models import Schedule
from tests.support import MANAGE


@pytest.fixture(autouse=True)
def own_registry():
    """What a test declares ends with it, and other apps' schedules stay out of its way."""
    tables = [registry.handlers, registry.queues, registry.schedules]
    before = [dict(table) for table in tables]
    registry.schedules.clear()
    yield
    registry.conflicts.clear()
    for table, content in zip(tables, before, strict=True):
        table.clear()
        table.update(content)


@pytest.fixture(autouse=True)
def no_stored_schedules(request):
    """The other apps' schedules, stored by `migrate`, would fall overdue as the tests go on."""
    if request.node.get_closest_marker("django_db") or "db" in request.fixturenames:
        request.getfixturevalue("db")
        Schedule.objects.all().delete()


@pytest.fixture
def start_worker(transactional_db, redis_client):
    """Starts `jobs worker` on the shop's queues, in a process group that ends with the test."""
    started = []

    def start(*options, processes=1, **env):
        command = [*MANAGE, "jobs", "worker", "shop", "shop-other", f"--processes={processes}"]
        environment = {**os.environ, "DJANGO_SETTINGS_MODULE": "tests.jobs.settings", **env}
        started.append(
            subprocess.Popen([*command, *options], env=environment, start_new_session=True)
        )
        return started[-1]

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
