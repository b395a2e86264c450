"""`jobs retry`, `cancel` and `dismiss` reach what was named, and say what they did."""

import pytest
from django.core.management import CommandError

import jobs
from jobs.models import Activity
from jobs.testing import run_jobs
from tests.jobs.support import state
from tests.jobs.test_commands import run

pytestmark = pytest.mark.django_db


@pytest.fixture
def divide():
    return jobs.handler(name="divide", max_attempts=1)(lambda by: 1 / by)


def records():
    return list(Activity.objects.order_by("pk").values_list("action", "target", "reason"))


@pytest.mark.parametrize(
    "target",
    [
        ["--all", "--queue", ""],
        ["--queue", "default", "--handler", ""],
        ["--flow", 0, "--all"],
    ],
)
def test_an_empty_filter_never_widens_to_every_job(divide, target):
    job = divide.enqueue(1)

    with pytest.raises(CommandError):
        run("cancel", *target)

    assert state(job) == "pending"


def test_ids_that_were_left_out_are_mentioned(divide):
    fine, failed = divide.enqueue_many([{"by": 1}, {"by": 0}])
    run_jobs()

    assert "1 job dismissed. It did not apply to the other 1" in run("dismiss", fine, failed)
    with pytest.raises(CommandError, match=r"its state is succeeded.*it was already"):
        run("dismiss", fine, failed)


def test_the_record_says_how_jobs_were_chosen_and_why(divide):
    job = divide.enqueue(1)

    run("cancel", "--handler", "divide", "--reason", "Sent by mistake.")
    run("pause", "default")
    run("resume", "default", "--reason", "Mended.")

    assert records()[::2] == [
        ("cancel", f"job {job.pk} (handler divide)", "Sent by mistake."),
        ("resume", "the queue default", "Mended."),
    ]


def test_freeing_the_key_of_a_finished_flow_leaves_a_record(divide):
    with jobs.flow("payment", key="7") as flow:
        divide.enqueue(1)
    run_jobs()

    run("cancel", "--flow", flow.pk)
    run("retry", "--flow", flow.pk)

    assert records() == [("cancel", f"flow {flow.pk}", ""), ("retry", f"flow {flow.pk}", "")]


def test_batches_before_a_refusal_are_recorded(divide, monkeypatch):
    monkeypatch.setattr("jobs.operate.actions.BATCH", 1)
    alone = divide.enqueue(1)
    with jobs.flow("f", key="k") as flow:
        in_flow = divide.enqueue(1)
    jobs.cancel(alone), jobs.cancel_flow(flow)
    with jobs.flow("f", key="k"):
        pass

    with pytest.raises(jobs.NotPossible):
        jobs.retry([alone, in_flow])

    assert (state(alone), Activity.objects.get(action="retry").count) == ("pending", 1)
