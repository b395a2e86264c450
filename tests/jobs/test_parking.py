"""Due jobs that nobody may run stay out of the others' way, and come back when somebody may."""

import pytest

import jobs
from jobs.declare import registry
from jobs.models import Outbox
from jobs.operate import health
from jobs.states import Stage
from jobs.store import declarations, parking, survey
from jobs.testing import run_jobs
from jobs.worker import heartbeat
from jobs.worker.board import Board
from tests.jobs.shop import handlers as shop
from tests.jobs.support import state


@pytest.fixture
def new(db):
    declarations.add_missing()
    return jobs.handler(name="new")(lambda: 1)


@pytest.fixture
def old(db):
    return jobs.handler(name="old")(lambda: 1)


def parked():
    return sorted(Outbox.objects.filter(stage=Stage.PARKED).values_list("pk", flat=True))


def test_a_paused_handlers_backlog_is_parked_until_it_is_resumed(old, new):
    backlog, job = new.enqueue_many([{}] * 3), old.enqueue()
    jobs.pause(handler=new)

    parking.park(["default"], registry.handlers)
    parking.unpark("default", registry.handlers)

    assert parked() == backlog
    jobs.resume(handler=new)
    assert [ran.pk for ran in run_jobs()] == [*backlog, job.pk]


def test_an_unknown_handlers_backlog_is_parked_and_still_reported(old, new):
    backlog = new.enqueue_many([{}] * 3)

    parking.park(["default"], ["old"])
    old.enqueue_many([{}] * 5001)

    assert parked() == backlog
    assert list(health.unknown_handlers(["default"], ["old"])) == [("default", "new")]


def test_parked_jobs_are_work_only_to_a_worker_that_knows_their_handler(new):
    new.enqueue()

    parking.park(["default"], ["old"])

    assert survey.is_quiet(["default"], ["old"])
    assert not survey.is_quiet(["default"], ["old", "new"])


@pytest.mark.parametrize(("its_queue", "count"), [("default", 0), ("shop", 1)])
def test_what_another_worker_of_the_queue_knows_is_not_parked(new, its_queue, count):
    new.enqueue()
    heartbeat.register("newer", Board(1), [its_queue], threads=1)

    parking.park(["default"], ["old"])

    assert len(parked()) == count


def test_a_worker_that_knows_the_handler_takes_parked_jobs_back(start_worker):
    job = shop.nap.enqueue()
    parking.park(["shop"], ["old"])
    assert parked() == [job.pk]

    assert start_worker("--burst").wait(60) == 0

    assert state(job) == "succeeded"
