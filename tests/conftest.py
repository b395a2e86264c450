"""Each test process gets a database and a Redis of its own, which its child processes share."""

import os
import shutil
from urllib.parse import urlsplit

import hypothesis
import pytest
import redis
from django.conf import settings
from django.db import connection

from config.servers import Postgres, Redis
from tests.support import CHECKOUT

hypothesis.settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.register_profile("thorough", max_examples=5000, deadline=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings_parallel_suffix):
    """Use the server of DATABASE_URL, or start one. Django makes its `test_` database there."""
    if "DATABASE_URL" in os.environ:
        yield
        return
    # The tests of crashes start servers of their own, with durable commits.
    with Postgres(options={"fsync": "off"}) as postgres:
        os.environ["DATABASE_URL"] = postgres.url
        connection.settings_dict.update(HOST=str(postgres.folder), PORT=5432, USER="waybill")
        yield


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """Point child processes at the test database."""
    name = connection.settings_dict["NAME"]
    os.environ["DATABASE_URL"] = with_path(os.environ["DATABASE_URL"], name)
    yield
    # Threads of finished tests may still hold connections, which would stop the database's drop.
    with django_db_blocker.unblock(), connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE datname = current_database() AND usename = user AND pid <> pg_backend_pid()"
        )


@pytest.fixture(scope="session", autouse=True)
def redis_url(worker_id):
    """Use an empty database of the server of REDIS_URL, or start a server."""
    if "REDIS_URL" not in os.environ:
        with Redis() as server:
            yield use_redis(server.url)
        return
    number = 15 - (0 if worker_id == "master" else int(worker_id.removeprefix("gw")))
    url = urlsplit(os.environ["REDIS_URL"])
    query = "&".join(filter(None, [f"db={number}", url.query]))
    url = f"{url.scheme}://{url.netloc}{url.path}?{query}"
    with redis.Redis.from_url(url) as client:
        if client.dbsize():
            pytest.exit(f"The tests flush database {number} of REDIS_URL, which is not empty.", 1)
        yield use_redis(url)
        client.flushdb()


@pytest.fixture
def redis_client(redis_url):
    """A client of the tests' Redis, emptied first. Use `flushdb`, never `flushall`."""
    with redis.Redis.from_url(redis_url) as client:
        client.flushdb()
        yield client


@pytest.fixture(scope="session")
def shared_data():
    """The folder of other people's files with known answers."""
    folder = CHECKOUT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def chromium():
    """The path of a browser for Playwright's `executable_path`."""
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(
        "Chromium is not installed; put it on PATH or name it in CHROMIUM"
    )


def use_redis(url):
    os.environ["REDIS_URL"] = url
    for queue in settings.RQ_QUEUES.values():
        queue["URL"] = url
    return url


def with_path(url, name):
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}/{name}?{parts.query}".removesuffix("?")
