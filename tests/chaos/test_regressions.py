"""Faults that are too rare to leave to a seed, staged step by step."""

import json
import os
import subprocess
import sys
import threading
from dataclasses import asdict
from datetime import timedelta
from time import monotonic

import pytest
import time_machine
from django.utils import timezone

import jobs
from jobs.declare import registry
from jobs.models import Queue, Schedule
from jobs.store import declarations
from jobs.store.claim import Claimant
from jobs.worker.board import Board
from jobs.worker.dispatcher import Dispatcher
from jobs.worker.process import Orders
from tests.jobs.conftest import own_registry  # noqa: F401
from tests.jobs.support import claim, finish, state


def test_a_batch_that_was_frozen_past_its_lease_starts_no_more_jobs(db):
    ran = []
    job = jobs.handler(name="note")(lambda: ran.append(1)).enqueue()
    batch = claim()

    batch.claimed -= batch.claimant.policy.lease
    finish(batch)

    assert (ran, state(job)) == ([], "pending")
    finish(claim())
    assert (ran, state(job)) == ([1], "succeeded")


def test_a_thread_that_cannot_start_strands_neither_its_batch_nor_its_place(db, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    jobs.handler(name="note")(lambda: None).enqueue()
    declarations.add_missing()
    version = Queue.objects.get(name="default").version
    claimant = Claimant("staged", "default", list(registry.handlers), version=version)
    dispatcher = Dispatcher(claimant, Board(1).slots, lambda: None)
    dispatcher.source.wake()
    monkeypatch.setattr(threading.Thread, "start", refuse)

    with pytest.raises(RuntimeError):
        dispatcher.claim(monotonic())

    # The next look hands back any lease that is no batch's.
    assert not dispatcher.batches
    assert len(dispatcher.runners._unused_slots) == 1


def test_a_wrong_clock_does_not_put_off_a_new_schedule(db):
    jobs.schedule(jobs.handler(name="note")(lambda: None), every=60)

    with time_machine.travel(timezone.now() + timedelta(days=1)):
        declarations.publish()

    assert Schedule.objects.get(name="note").next_at <= timezone.now()


def test_a_worker_that_is_still_starting_does_not_outlive_its_supervisor(tmp_path):
    (tmp_path / "stuck.py").write_text("import time; time.sleep(600)")
    orders = Orders("orphan", ["default"], 1, 1, 100, False, -1, supervisor_pid=-1)
    command = [sys.executable, "-m", "jobs.worker.process", json.dumps(asdict(orders))]
    env = {**os.environ, "DJANGO_SETTINGS_MODULE": "stuck", "PYTHONPATH": str(tmp_path)}

    assert subprocess.run(command, env=env, timeout=90, check=False).returncode == 0
