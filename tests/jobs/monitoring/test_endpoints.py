import re
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.db.models import F
from prometheus_client.parser import text_string_to_metric_families

import jobs
from jobs.models import Outbox
from jobs.operate import depths, health
from jobs.testing import run_jobs
from tests.support import CHECKOUT

TOKEN = {"authorization": "Bearer open sesame"}


@pytest.fixture(autouse=True)
def token(settings, db):
    settings.JOBS = {"METRICS_TOKEN": "open sesame"}


def scrape(client):
    families = text_string_to_metric_families(client.get("/jobs/metrics", headers=TOKEN).text)
    return {
        (sample.name.removeprefix("waybill_"), *sorted(sample.labels.values())): sample.value
        for family in families
        for sample in family.samples
    }


def test_health_gives_its_reasons_only_with_the_token(client, till):
    assert client.get("/jobs/health").status_code == 200
    till.charge.enqueue()

    bare, trusted = client.get("/jobs/health"), client.get("/jobs/health", headers=TOKEN)

    assert (bare.status_code, bare.json()) == (503, {"healthy": False})
    assert [problem["kind"] for problem in trusted.json()["problems"]] == ["no-worker"]


@pytest.mark.parametrize("path", ["/jobs/health", "/jobs/metrics"])
def test_a_database_that_is_away_is_a_503(client, path):
    def refuse(*arguments):
        raise OperationalError("Connection refused.")

    with connection.execute_wrapper(refuse):
        assert client.get(path, headers=TOKEN).status_code == 503


@pytest.mark.parametrize(
    ("token", "given"), [("t", ""), ("t", "Bearer é"), ("t", "Basic t"), ("", "Bearer ")]
)
def test_metrics_need_the_token_and_are_closed_without_one(client, settings, token, given):
    settings.JOBS = {"METRICS_TOKEN": token}

    assert client.get("/jobs/metrics", headers={"authorization": given}).status_code == 401


def test_metrics_count_depth_age_outcomes_and_times(client, till):
    assert scrape(client)["runs_total", "charge", "default", "failed"] == 0
    till.charge.enqueue_many([{}] * 3)
    till.fail(2)
    till.charge.enqueue()
    Outbox.objects.update(due_at=F("due_at") - timedelta(minutes=10))
    till.charge.using(run_after=60).enqueue_many([{}] * 4)

    seen = scrape(client)

    assert seen["queue_jobs", "default", "due"] == 1
    assert seen["queue_jobs", "default", "scheduled"] == 4
    assert 600 <= seen["queue_oldest_due_seconds", "default"] < 700
    assert seen["runs_total", "charge", "default", "succeeded"] == 3
    assert seen["runs_total", "charge", "default", "failed"] == seen["failed_jobs", "charge"] == 2
    assert seen["run_seconds_count", "charge", "default"] == 5
    assert seen["wait_seconds_bucket", "3600.0", "charge", "default"] == 5
    assert (seen["healthy",], seen["problem", "default", "error", "no-worker"]) == (0, 1)


def test_a_deep_queue_is_estimated_rather_than_cut_off(client, till, monkeypatch):
    monkeypatch.setattr(depths, "EXACT", 10)
    till.charge.enqueue_many([{}] * 500)
    connection.cursor().execute("ANALYZE jobs_outbox")

    assert scrape(client)["queue_jobs", "default", "due"] == pytest.approx(500, rel=0.1)


def test_the_documented_metrics_exist(client, till):
    jobs.schedule(till.charge, every=60)
    till.fail(1)
    run_jobs("default")

    documented = set(re.findall(r"waybill_(\w+)", (CHECKOUT / "docs/monitoring.md").read_text()))

    names = {name for name, *_ in scrape(client)}
    assert len(documented) > 10
    assert documented <= names | {name.removesuffix("_bucket") for name in names}


@pytest.mark.django_db
def test_a_count_that_stopped_early_is_not_given_as_exact(monkeypatch):
    monkeypatch.setattr("jobs.operate.depths.EXACT", 3)
    jobs.handler(name="many")(lambda: None).enqueue_many([{}] * 5)

    assert "where ~" in health.problems()[0].message
