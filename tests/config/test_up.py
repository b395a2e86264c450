import json
import re
import signal
import socket
from contextlib import contextmanager

import httpx
import pytest

from config import extras
from tests.support import have_ended, manage, wait_until


@contextmanager
def logged_in(site):
    with httpx.Client(base_url=site.url, follow_redirects=True, timeout=60) as browser:
        token = browser.get("/admin/login/").cookies["csrftoken"]
        form = {"username": "admin", "password": site.password, "csrfmiddlewaretoken": token}
        assert "Log out" in browser.post("/admin/login/?next=/admin/", data=form).text
        yield browser


def test_up_serves_the_admin_and_keeps_its_data_through_ctrl_c_and_sigkill(up, bare_environment):
    def python(script):
        return manage("shell", "-v0", "-c", script, env=bare_environment).stdout.strip()

    first = up()
    with logged_in(first) as browser:
        assert browser.get("/static/admin/css/base.css").status_code == 200
    python("Group.objects.create(name='kept')")
    wait_until(lambda: python("import jobs; print(jobs.has_worker('default'))") == "True")
    assert "already running" in manage("up", env=bare_environment, check=False).stderr
    family = first.family()

    first.process.send_signal(signal.SIGINT)

    assert first.process.wait(60) == 0
    wait_until(lambda: have_ended(family), timeout=5)
    assert "Traceback" not in first.log.read_text()

    bare_environment["ALLOWED_HOSTS"] = "jobs.example.com"  # As in Compose's .env file.
    second = up()
    assert httpx.get(f"{second.url}/admin/login/", timeout=60).status_code == 200
    assert second.password == first.password
    assert python("print(Group.objects.get().name)") == "kept"
    family = second.family()

    second.process.kill()

    wait_until(lambda: have_ended(family), timeout=60)
    assert "no database" in manage("migrate", env=bare_environment, check=False).stderr


def test_the_demo_runs_jobs_and_every_page_on_its_index_opens(up, bare_environment):
    site = up("--demo")

    script = "print(Job.objects.filter(state='succeeded').exists())"
    wait_until(lambda: "True" in manage("shell", "-v0", "-c", script, env=bare_environment).stdout)
    assert json.loads(manage("jobs", "status", "--json", env=bare_environment).stdout)
    with logged_in(site) as browser:
        links = set(re.findall(r'href="(/admin/\w+/\w+/)"', browser.get("/admin/").text))
        assert {link.split("/")[2] for link in links} >= {"jobs", *extras.APPS}
        assert {link: browser.get(link).status_code for link in links} == dict.fromkeys(links, 200)


def test_a_taken_port_is_named_before_anything_starts(bare_environment, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])

        done = manage("up", env=bare_environment | {"PORT": port}, check=False)

    assert f"Port {port} is not free" in done.stderr
    assert not (tmp_path / "data" / "postgres").exists()


@pytest.mark.parametrize("port", ["http", "70000"])
def test_a_bad_port_is_refused(bare_environment, port):
    done = manage("up", env=bare_environment | {"PORT": port}, check=False)

    assert "PORT must be a number" in done.stderr
