import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

import jobs
from jobs import ui
from jobs.models import Hold, Job, Schedule, Worker
from jobs.testing import run_jobs
from jobs.ui import links
from tests.jobs.admin.support import MARKUP, every_page, read
from tests.jobs.support import claim


@pytest.fixture
def incident(till):
    with jobs.flow(MARKUP, key="flow-key") as flow:
        failed = till.charge.using(key="the-key").enqueue(
            fault=MARKUP, note="private-note", auth={"api_key": "hunter2"}
        )
        till.charge.using(after=failed).enqueue()
    run_jobs("default")
    jobs.pause("default", reason=MARKUP, by=MARKUP)
    return failed.pk, flow.pk


def a_worker(name="one", **fields):
    about = {"host": "h", "pid": 1, "threads": 1, "fingerprint": "f", "hears_redis": True}
    return Worker.objects.create(
        name=name, queues=["default"], handlers=["charge"], **about | fields
    )


def test_markup_stays_text_secrets_stay_masked_and_nothing_is_inline(admin_client, incident):
    for address in every_page(*incident):
        response = admin_client.get(address)

        assert response.status_code == 200, address
        assert "hunter2" not in response.text
        assert not re.search(r"<img|<style|<script>|<[^<>]* (style|on\w+)=\"", response.text)
    assert MARKUP in read(admin_client, f"job/{incident[0]}/")


def test_every_page_needs_a_login_and_the_view_permission(client, staff, incident):
    stranger = staff("view_arguments", "retry_job")

    for address in every_page(*incident):
        assert client.get(address).url.startswith("/admin/login/")
        assert stranger.get(address).status_code == 403
    assert "/admin/jobs/" not in stranger.get("/admin/").text


def test_a_viewer_gets_no_arguments_and_no_buttons(staff, incident):
    viewer, reader = staff("view_job"), staff("view_job", "view_arguments")

    for address in every_page(*incident):
        response = viewer.get(address)
        assert response.status_code == 200
        assert not re.search("private-note|the-key|flow-key|/do/", response.text), address
    assert "private-note" in read(reader, f"job/{incident[0]}/")


def test_with_nothing_stored_pages_open_and_nothing_is_green(admin_client):
    for address in every_page(7, 7):
        response = admin_client.get(address)

        assert response.status_code == (404 if "/7/" in address else 200)
        assert "jobs-good" not in response.text
    assert "pruned" in read(admin_client, "job/7/")
    assert "No worker is running" in read(admin_client, "overview/")


def test_the_verdict_follows_the_problems(admin_client, till):
    a_worker()
    assert "All is well" in read(admin_client, "overview/")

    till.fail(1)
    assert "1 job of charge gave up" in read(admin_client, "overview/")

    till.fail(5)
    overview = read(admin_client, "overview/")
    assert "1 problem needs attention" in overview
    assert "charge is failing: 6 of its 6 runs" in overview
    assert "ValueError: Declined." in overview


def test_the_overview_opens_without_redis_and_says_so(admin_client, settings):
    settings.RQ_QUEUES = {"default": {"URL": "unix:///dev/null"}}

    assert "Redis does not answer" in read(admin_client, "overview/")


def test_a_late_schedule_is_explained_by_its_stuck_run(admin_client, till):
    a_worker()
    jobs.schedule(till.charge, every=60)
    run_jobs("default")
    jobs.pause(handler="charge", reason="Audit.")
    jobs.run_schedule("charge")
    Schedule.objects.update(owed_since=timezone.now() - timedelta(hours=1))

    assert "It is due, but the handler charge is paused: Audit." in read(admin_client, "overview/")
    assert "charge overdue waits for job" in read(admin_client, "schedule/")


def test_a_job_names_those_that_hold_its_limit(admin_client, till):
    a_worker()
    jobs.set_limits("default", concurrency=1)
    first, second = till.charge.enqueue(), till.charge.enqueue()
    claim(size=1)

    assert f"limit of 1. Held by job {first.pk}." in read(admin_client, f"job/{second.pk}/")
    assert "charge running" in read(admin_client, f"job/{first.pk}/")
    assert "Running1 of 1" in read(admin_client, "queue/default/")


def test_handlers_show_the_share_of_runs_that_did_nothing(admin_client):
    sync = jobs.handler(name="sync")(lambda n: jobs.NothingToDo() if n else None)
    sync.enqueue_many({"n": n} for n in range(4))
    run_jobs("default")

    assert re.search(r"sync default .{0,20} 4 0% 75%", read(admin_client, "schedule/"))


def test_the_odd_worker_out_is_marked(admin_client):
    a_worker("a"), a_worker("b"), a_worker("c", version="old")
    a_worker("d", seen_at=timezone.now() - timedelta(minutes=5))

    page = read(admin_client, "worker/")

    assert (page.count("differs"), page.count("alive"), page.count("silent")) == (1, 3, 1)
    assert "old differs" in page


def test_a_job_links_back_to_records_that_the_user_may_see(admin_client, staff, till, monkeypatch):
    monkeypatch.setattr(links, "_finders", [])
    group = Group.objects.create(name="Night shift")
    ui.link_back(handler="charge")(lambda job: Group.objects.get(pk=job.arguments["order"]))
    good, bad = till.charge.enqueue(order=group.pk), till.charge.enqueue(order="nonsense")

    link = f'/admin/auth/group/{group.pk}/change/">Night shift'
    assert link in admin_client.get(f"/admin/jobs/job/{good.pk}/").text
    assert "Night shift" not in read(staff("view_job"), f"job/{good.pk}/")
    assert admin_client.get(f"/admin/jobs/job/{bad.pk}/").status_code == 200


def test_more_jobs_cost_no_more_queries(admin_client, till, incident):
    def counts():
        for address in every_page(*incident):
            with CaptureQueriesContext(connection) as queries:
                admin_client.get(address)
            yield len(queries)

    before = list(counts())
    jobs.resume("default")
    till.charge.using(flow=incident[1]).enqueue_many([{"fault": "More."}] * 60)
    run_jobs("default")
    jobs.pause("default")

    assert Job.objects.filter(state="failed").count() == 62
    assert all(now <= then + 4 for now, then in zip(counts(), before, strict=True))


def test_a_viewer_is_not_told_the_group_which_quotes_arguments(staff):
    jobs.set_limits("default", group_concurrency=1)
    mail = jobs.handler(name="mail", group_by=["to"])(lambda to: None)
    _, second = mail.enqueue_many([{"to": "ada@example.com"}] * 2)
    Worker.objects.filter(pk=a_worker().pk).update(handlers=["mail"])
    claim(size=1)
    later = timezone.now() + timedelta(minutes=1)
    Hold.objects.create(queue="default", group="to=bob@example.com", expires_at=later)
    viewer = staff("view_job")

    pages = read(viewer, f"job/{second}/") + read(viewer, "queue/default/")

    assert "Its group is at its concurrency limit" in pages
    assert "A group was told to slow down" in pages
    assert "@example.com" not in pages


def test_a_flow_that_only_lacks_a_worker_links_to_the_workers(admin_client, till):
    done = till.charge.enqueue()
    run_jobs("default")
    till.charge.using(after=done).enqueue()

    page = admin_client.get("/admin/jobs/overview/").text

    assert 'href="/admin/jobs/worker/">Open workers' in page


def test_older_activity_is_a_page_away(admin_client, monkeypatch):
    monkeypatch.setattr("jobs.admin.pages.activity.PAGE", 1)
    jobs.pause("default", reason="The first.")
    jobs.resume("default", reason="The second.")

    newest = admin_client.get("/admin/jobs/activity/")
    older = read(admin_client, "activity/", before=newest.context["before"])

    assert ("The second." in newest.text, "The first." in newest.text) == (True, False)
    assert ("The first." in older, "Older" in older) == (True, False)
