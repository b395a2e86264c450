import json
import os
import re

import pytest
from django.db import connection

from tests.support import manage

pytestmark = pytest.mark.django_db(transaction=True)


def run(settings, code):
    environment = {**os.environ, "DJANGO_SETTINGS_MODULE": settings}
    return manage("shell", "--verbosity=0", "--command", code, env=environment).stdout


@pytest.fixture
def second_database():
    name = f"{connection.settings_dict['NAME']}_host"
    connection.cursor().execute(f"CREATE DATABASE {name}")
    yield
    connection.cursor().execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_a_host_with_its_own_users_site_language_and_time_zone(second_database):
    code = "from tests.jobs.admin.host.tour import tour; tour()"

    seen = json.loads(run("tests.jobs.admin.host.settings", code))

    pages = seen["pages"]
    assert len(pages) > 25
    assert {status for status, _ in pages.values()} == {200}
    assert "2025-01-01 05:45:00 +0545" in pages["/ops/jobs/job/1234/"][1]
    assert "jobs-graph" in pages["/ops/jobs/flow/5678/"][1]
    for address, (_, text) in pages.items():
        assert not re.search(r'1\.234|5\.678|(x|y|width|height)="\d+,\d', text), address
    assert (seen["by"], seen["health"]) == ("kim@example.com", {"healthy": False})


def test_a_host_without_admin_or_auth_has_the_endpoints_and_templates():
    code = """
import sys
from django.template.backends.django import get_installed_libraries
from django.test import RequestFactory
from jobs.urls import views
print("jobs_ui" in get_installed_libraries(), "jobs.admin" in sys.modules)
print(views.health(RequestFactory().get("/")).status_code)
"""

    assert run("tests.jobs.settings", code).split() == ["True", "False", "200"]


def test_a_worker_loads_no_pages_and_no_metrics():
    code = """
import sys, jobs.worker.supervisor, jobs.worker.loop
print([name for name in sys.modules
       if name.startswith(("jobs.admin.", "jobs.monitoring.prometheus", "numpy"))])
"""

    assert run("tests.settings", code).strip() == "[]"
