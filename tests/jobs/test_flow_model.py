"""Random graphs, failures, retries, cancels and lost leases, against a simple model."""

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import jobs
from jobs.models import Job, Lease, Outbox, Wait
from jobs.states import Stage
from jobs.store import cancellation
from jobs.testing import run_jobs
from tests.jobs.support import advance_flows, claim_all, expire, finish

pick = st.integers(0, 50)
steps = st.lists(
    st.one_of(
        st.tuples(
            st.just("add"),
            st.lists(pick, max_size=3),
            st.sampled_from(["fail", "run", "cancel"]),
            st.integers(0, 3),
        ),
        st.tuples(st.sampled_from(["claim", "claim", "finish", "finish", "advance"]), pick),
        st.tuples(st.sampled_from(["lose", "retry", "cancel"]), pick),
    ),
    min_size=15,
    max_size=50,
)


class World:
    def __init__(self):
        self.graph, self.failures_left, self.batches, self.early = {}, {}, [], []
        self.has_ended = set()

    def run(self, job_id):
        after, on_failure = self.graph[job_id]
        self.has_ended |= set(Job.objects.finished().values_list("pk", flat=True))
        succeeded = Job.objects.filter(state="succeeded").values_list("pk", flat=True)
        done = self.has_ended if on_failure == "run" else set(succeeded)
        self.early += [(job_id, before) for before in after if before not in done]
        if self.failures_left[job_id]:
            self.failures_left[job_id] -= 1
            raise RuntimeError

    def step(self, handler, action, choice, on_failure=None, failures=0):
        known = list(self.graph)
        self.has_ended |= set(Job.objects.finished().values_list("pk", flat=True))
        if action == "add":
            after = [known[n % len(known)] for n in choice] if known else []
            job = handler.using(after=after, on_failure=on_failure).enqueue()
            self.graph[job.pk], self.failures_left[job.pk] = (after, on_failure), failures
        elif action == "claim":
            self.batches += claim_all(size=1 + choice % 3)
        elif action == "advance":
            advance_flows()
        elif action in ("retry", "cancel") and known:
            getattr(jobs, action)(known[choice % len(known)])
        elif action == "finish" and self.batches:
            finish(self.batches.pop(choice % len(self.batches)))
        elif action == "lose" and self.batches:
            batch = self.batches[choice % len(self.batches)]  # It may yet try to finish.
            if Lease.objects.filter(pk=batch.lease_id).exists():
                expire(batch)

    def drain(self):
        while self.batches or Outbox.objects.exists() or Wait.objects.filter(blocker_id=None):
            while self.batches:
                finish(self.batches.pop())
            cancellation.sweep()
            run_jobs()
            self.batches += claim_all(stage=Stage.SUSPECT, size=1)


@pytest.mark.django_db
def test_nothing_starts_early_and_nothing_is_stranded():
    worlds = []

    @jobs.handler(max_attempts=2, backoff=lambda attempt: 0)
    def node():
        worlds[-1].run(jobs.current().id)

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(steps)
    def check(steps):
        worlds.append(world := World())
        with transaction.atomic():
            for step in steps:
                world.step(node, *step)
            world.drain()

            assert not Job.objects.unfinished().exists()
            assert not Lease.objects.exists()
            ended = Job.objects.in_bulk()
            for job in ended.values():
                assert job.cause_id is None or ended[job.cause_id].state != "succeeded"

            world.has_ended |= ended.keys()
            world.failures_left = dict.fromkeys(world.graph, 0)
            jobs.retry(Job.objects.all())
            world.drain()

            assert all(job.state == "succeeded" for job in Job.objects.all())
            assert world.early == []
            transaction.set_rollback(True)

    check()
