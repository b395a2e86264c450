from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from django.db import transaction
from django.utils import timezone

import jobs
from jobs.apps import discover_tasks
from jobs.backends import TaskBackend, api
from jobs.declare import registry
from jobs.models import Job
from jobs.testing import run_jobs
from tests.jobs import settings as host
from tests.jobs.support import claim

pytestmark = pytest.mark.django_db


@pytest.fixture
def tasks(settings):
    settings.TASKS = host.TASKS
    from tests.jobs.shop import tasks

    return tasks


@pytest.fixture
def heard():
    heard = []

    def hear(signal, task_result, **kwargs):
        heard.append(task_result.status)

    for signal in (api.signals.task_enqueued, api.signals.task_started, api.signals.task_finished):
        signal.connect(hear)
    yield heard  # noqa: PT022


def test_a_task_commits_with_its_transaction_and_gives_its_result(tasks, heard):
    result = tasks.add.enqueue(1, b=2)
    with transaction.atomic():
        tasks.add.enqueue(0)
        transaction.set_rollback(True)

    assert len(run_jobs()) == 1

    result.refresh()
    assert (result.return_value, result.attempts, result.errors) == ([3], 1, [])
    assert result.enqueued_at <= result.started_at <= result.finished_at
    assert heard == ["READY", "READY", "RUNNING", "SUCCESSFUL"]


def test_priority_deferral_and_async_tasks(tasks):
    later = tasks.add.using(run_after=timezone.now() + timedelta(hours=1), priority=100).enqueue(0)
    tasks.add.using(priority=-1).enqueue(2)
    tasks.add.enqueue(1)
    async_to_sync(tasks.shout.aenqueue)("hi")

    assert [job.result for job in run_jobs("default")] == [[1], [2], [0]]
    assert [job.result for job in run_jobs("shop")] == ["HI"]
    assert tasks.add.get_result(later.id).task.priority == 100


def test_tasks_are_retried_and_finish_once(tasks, heard):
    recovers, doomed = tasks.flaky.enqueue(2), tasks.flaky.enqueue(9)

    run_jobs()

    recovers.refresh(), doomed.refresh()
    assert (recovers.return_value, recovers.attempts) == (recovers.id, 2)
    assert (doomed.status, doomed.attempts) == ("FAILED", 3)
    assert [error.exception_class for error in doomed.errors] == [KeyError] * 3
    assert (heard.count("RUNNING"), heard.count("SUCCESSFUL"), heard.count("FAILED")) == (5, 1, 1)


def test_running_and_cancelled_jobs_have_a_status(tasks):
    running = tasks.add.enqueue(1)
    claim()
    cancelled = tasks.add.enqueue(2)
    jobs.cancel(int(cancelled.id))

    assert [tasks.add.get_result(one.id).status for one in (running, cancelled)] == [
        "RUNNING",
        "FAILED",
    ]


@pytest.mark.parametrize("result_id", ["404404", "abc", "9" * 40, ""])
def test_an_unknown_id_is_reported(tasks, result_id):
    with pytest.raises(api.TaskResultDoesNotExist):
        tasks.add.get_result(result_id)


@pytest.mark.django_db(transaction=True)
def test_a_worker_runs_tasks_from_any_module(tasks, start_worker):
    from tests.jobs.shop.emails import welcome

    jobs.handler(name=tasks.shout.module_path)(jobs.backends.backend.run_task)  # As at start-up.
    results = [welcome.using(queue_name="shop").enqueue("Ada"), tasks.shout.enqueue("hi")]

    assert start_worker("--burst").wait(60) == 0

    assert [one.task.get_result(one.id).return_value for one in results] == ["Hello, Ada", "HI"]
    assert {job.handler for job in Job.objects.all()} == {
        "django.tasks.default",
        tasks.shout.module_path,
    }


class HostsBackend(TaskBackend):
    pass


def test_a_subclass_of_the_backend_declares_its_queues_too(settings):
    settings.TASKS = {"default": {"BACKEND": f"{__name__}.HostsBackend", "QUEUES": ["theirs"]}}

    discover_tasks()

    assert "theirs" in registry.queues
