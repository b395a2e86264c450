from datetime import timedelta
from itertools import pairwise

import pytest
from django.test import Client

import jobs
from jobs.admin.actions import ACTIONS, on_jobs
from jobs.models import Activity, Job, Pause, Queue
from jobs.operate import failures, health
from jobs.testing import run_jobs
from tests.jobs.admin.support import act, action_url, read
from tests.jobs.support import fresh, state

PERMISSIONS = {action.permission for action in ACTIONS.values()}


def the_cause():
    return failures.groups()[0].cause._asdict()


@pytest.mark.parametrize("permission", sorted(PERMISSIONS))
def test_each_kind_of_action_has_a_permission_of_its_own(staff, permission):
    client = staff("view_job", permission)

    for slug, action in ACTIONS.items():
        for ask in (client.get, client.post):
            is_refused = ask(action_url(slug)).status_code == 403
            assert is_refused == (action.permission != permission)


def test_nothing_happens_until_a_post_with_a_csrf_token(admin_user, till):
    (job_id,) = till.fail(1)
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin_user)

    assert f"Retry job {job_id}?" in client.get(action_url("retry", id=job_id)).text
    assert client.post(action_url("retry", id=job_id), {"newest": job_id}).status_code == 403
    assert state(job_id) == "failed"


def test_a_selection_is_retried_where_that_applies_and_recorded(admin_client, till):
    first, second, third = till.fail(3)
    due = till.charge.enqueue()

    page = act(admin_client, "retry", {"reason": "Bank is back."}, id=[first, second, due.pk])

    assert "2 jobs retried." in page
    assert [state(pk) for pk in (first, second, third)] == ["pending", "pending", "failed"]
    assert f"admin Retry 2 jobs, {first} to {second} 2 Bank" in read(admin_client, "activity/")
    assert "Nothing can be retried" in act(admin_client, "retry", id=first)
    assert "No job is selected" in act(admin_client, "retry")


def test_everything_that_matches_spares_jobs_that_came_after_the_count(admin_client, till):
    seen = till.charge.enqueue_many([{"shop": "a"}] * 120)
    seen.append(till.charge.using(run_after=60).enqueue(shop="a").pk)
    till.charge.enqueue(shop="b")
    address = action_url("cancel", all=1, q="shop:a")
    asked = admin_client.get(address)
    till.charge.enqueue(shop="a")

    admin_client.post(address, {"newest": asked.context["form"].initial["newest"]})

    assert "Cancel 121 jobs?" in asked.text
    assert {job.pk for job in Job.objects.filter(state="cancelled")} == set(seen)


def test_retrying_all_leaves_cancelled_jobs_unless_they_are_asked_for(admin_client, till):
    till.fail(2)
    jobs.cancel(till.charge.enqueue())

    assert "2 jobs retried" in act(admin_client, "retry", all=1)
    assert "1 job retried" in act(admin_client, "retry", all=1, status="cancelled")


def test_more_jobs_than_one_action_takes_are_done_in_turns(admin_client, till, monkeypatch):
    monkeypatch.setattr(on_jobs, "MAX_JOBS", 3)
    till.fail(5)

    assert "3 jobs retried. More may match" in act(admin_client, "retry", all=1)
    assert "2 jobs retried." in act(admin_client, "retry", all=1)


def test_a_group_is_tried_once_and_then_retried_at_a_pace(admin_client, till):
    *rest, newest = till.fail(5)
    other = till.charge.enqueue(fault="Too long." * 2, order=1)
    jobs.cancel(other)
    cause, till.is_mended = the_cause(), True

    act(admin_client, "retry", id=newest)
    run_jobs("default")
    assert "rest are worth retrying" in read(admin_client, "failure/group/", **cause, trial=newest)

    assert "is not a rate" in act(admin_client, "retry", {"pace": "slowly"}, **cause)
    assert "4 jobs retried" in act(admin_client, "retry", {"pace": "2 per minute"}, **cause)
    gaps = {b.due_at - a.due_at for a, b in pairwise(map(fresh, rest))}
    assert gaps == {timedelta(seconds=30)}
    assert "It was retried by hand, and runs in" in jobs.explain(rest[-1])
    assert (failures.groups(), state(other)) == ([], "cancelled")
    assert Activity.objects.latest("pk").target.endswith("(ValueError in charge)")


def test_dismissed_jobs_stay_failed_and_stop_being_a_problem(admin_client, till):
    ids = till.fail(2)

    assert "2 jobs dismissed" in act(admin_client, "dismiss", **the_cause())

    assert health.problems() == []
    assert {state(pk) for pk in ids} == {"failed"}


def test_retrying_jobs_of_a_group_can_run_now(admin_client):
    job = jobs.handler(name="flaky", backoff=lambda attempt: 600)(lambda: 1 / 0).enqueue()
    run_jobs("default", skip_delays=False)

    assert "1 job made due" in act(admin_client, "run-now", **the_cause())
    assert [ran.pk for ran in run_jobs("default", skip_delays=False)] == [job.pk]


def test_a_flow_is_cancelled_and_resumed(admin_client, till):
    with jobs.flow("order") as flow:
        till.charge.using(after=till.charge.enqueue()).enqueue()

    assert "2 jobs cancelled" in act(admin_client, "cancel-flow", flow=flow.pk)
    assert "2 jobs retried" in act(admin_client, "retry-flow", flow=flow.pk)
    assert "no such flow" in act(admin_client, "retry-flow", flow="x")


@pytest.mark.parametrize("subject", [{"queue": "default"}, {"handler": "charge"}])
def test_a_pause_needs_a_reason_and_shows_who_gave_it(admin_client, till, subject):
    assert "This field is required" in act(admin_client, "pause", **subject)

    assert "is paused. Audit. By admin" in act(
        admin_client, "pause", {"reason": "Audit."}, **subject
    )
    assert "Resumed" in act(admin_client, "resume", **subject)
    assert not Pause.objects.exists()


def test_only_the_limits_that_were_changed_are_overridden(admin_client):
    jobs.queue("eu:mail_1", concurrency=2, rate="5/s")
    queue = {"queue": "eu:mail_1"}

    assert "is not a rate" in act(admin_client, "set-limits", {"rate": "fast"}, **queue)
    act(admin_client, "set-limits", {"concurrency": "", "group_rate": "1/m"}, **queue)

    assert Queue.objects.get(pk="eu:mail_1").override == {"concurrency": None, "group_rate": "1/m"}
    assert "none overridden the code says 2" in read(admin_client, "queue/eu_3Amail_5F1/")
    act(admin_client, "clear-limits", **queue)
    assert Queue.objects.get(pk="eu:mail_1").override == {}


def test_a_schedule_is_run_by_hand(admin_client, till):
    jobs.schedule(till.charge, cron="0 3 * * *", name="nightly")
    run_jobs("default")

    assert "is enqueued" in act(admin_client, "run-schedule", schedule="nightly")
    assert "Did you mean 'nightly'" in act(admin_client, "run-schedule", schedule="nighty")
    assert Job.objects.get().handler == "charge"


@pytest.mark.parametrize("elsewhere", ["https://a.example/", "//a.example/", "javascript:x"])
def test_an_action_returns_only_to_this_site(admin_client, elsewhere):
    response = admin_client.post(action_url("resume", queue="default", next=elsewhere))

    assert response.url == "/admin/jobs/overview/"


def test_a_flow_that_ended_meanwhile_is_not_cancelled_and_keeps_its_key(admin_client, till):
    with jobs.flow("payment", key="7") as flow:
        till.charge.enqueue()
    run_jobs("default")

    admin_client.post(action_url("cancel-flow", flow=flow.pk))

    with pytest.raises(jobs.DuplicateFlow), jobs.flow("payment", key="7"):
        pass
