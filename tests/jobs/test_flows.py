import pytest
from django.db import connection

import jobs
from jobs.models import Dependency, Flow, Job, Wait
from jobs.store import advance, prune, waits
from jobs.testing import run_jobs
from tests.jobs.support import Elsewhere, advance_flows, age, claim, finish, fresh, state

pytestmark = pytest.mark.django_db


@pytest.fixture
def broken():
    return set()


@pytest.fixture
def task(broken):
    @jobs.handler(name="task", max_attempts=1)
    def task(name):
        if name in broken:
            raise RuntimeError(f"{name} broke")
        job = jobs.current()
        return {"name": name, "after": job.results, "failures": list(job.failures.values())}

    return task


def names(ran):
    return [job.arguments["name"] for job in ran]


def test_a_graph_runs_in_order_across_queues_and_passes_results(task):
    with jobs.flow("release") as flow:
        first = task.enqueue("first")
        middle = [task.using(after=[first], queue=q).enqueue(q) for q in ("shop", "default")]
        last = task.using(after=[middle[0], middle[1].pk], priority=9).enqueue("last")

    ran = names(run_jobs())

    assert (ran[0], ran[3:]) == ("first", ["last"])
    assert [result["name"] for result in fresh(last).result["after"]] == ["shop", "default"]
    assert flow.jobs.count() == 4


@pytest.mark.parametrize("count", [0, 1])
def test_a_fan_out_over_none_or_one_gives_a_list(task, count):
    parent = task.using(after=task.enqueue_many([{"name": "child"}] * count)).enqueue("parent")

    run_jobs()

    assert len(fresh(parent).result["after"]) == count


def test_a_job_that_has_already_finished_holds_nothing_up(task):
    done = task.enqueue("done")
    run_jobs()

    task.using(after=[done, done]).enqueue("next")

    assert names(run_jobs()) == ["next"]


@pytest.mark.django_db(transaction=True)
def test_a_job_may_finish_while_the_enqueueing_transaction_is_open(task):
    before, request = task.enqueue("before"), Elsewhere()
    request.do(task.using(after=[before]).enqueue, "after")

    assert names(run_jobs()) == ["before"]
    request.commit()
    assert names(run_jobs()) == ["after"]


@pytest.mark.django_db(transaction=True)
def test_a_job_that_ends_during_the_look_is_not_missed(task):
    before = task.enqueue("before")
    task.using(after=[before]).enqueue("after")
    batch, finisher = claim(), Elsewhere()
    finisher.do(finish, batch)

    assert advance.advance() == (set(), False, True)
    finisher.commit()

    assert names(run_jobs()) == ["after"]


@pytest.mark.django_db(transaction=True)
def test_a_crowd_behind_a_locked_job_keeps_no_other_flow_waiting(task):
    locked = task.enqueue("locked")
    batch, finisher = claim(), Elsewhere()
    crowd = task.using(after=[locked]).enqueue_many([{"name": "crowd"}] * advance.BATCH)
    other = task.using(after=[task.using(run_after=60).enqueue("never")]).enqueue("other")
    finisher.do(finish, batch)

    assert advance.advance(force=True).has_more
    advance.advance()
    assert Wait.objects.get(pk=other.pk).blocker_id

    finisher.commit()
    waits.sweep(0)
    advance_flows()
    assert Job.objects.filter(pk__in=crowd, state="pending").count() == advance.BATCH


def test_a_running_job_adds_to_its_flow():
    @jobs.handler
    def play(number):
        if number < 3:
            play.using(after=[jobs.current().id]).enqueue(number + 1)

    with jobs.flow("rounds") as flow:
        play.enqueue(1)
    run_jobs()

    assert list(flow.jobs.values_list("state", flat=True)) == ["succeeded"] * 3


def test_a_flow_is_all_or_nothing(task):
    with pytest.raises(jobs.InvalidArguments, match="does not exist"), jobs.flow("f", key="k"):  # noqa: PT012
        task.enqueue("a")
        task.using(after=[10**9]).enqueue("b")

    assert not Job.objects.exists()
    assert not Flow.objects.exists()


def test_a_flows_key_is_taken_even_after_its_jobs_are_pruned(task):
    with jobs.flow("release", key="app:1") as first:
        task.enqueue("a")
    run_jobs()
    age(days=8)
    prune.old_jobs()
    prune.leftovers()

    with pytest.raises(jobs.DuplicateFlow) as refusal, jobs.flow("release", key="app:1"):
        task.enqueue("again")

    assert refusal.value.flow == first
    assert not Job.objects.exists()


def test_waiting_for_a_pruned_job_whose_key_remembers_it_does_not_hang(task):
    task.using(key="child").enqueue("child")
    run_jobs()
    age(days=8)
    prune.old_jobs()

    child = task.using(key="child").enqueue("child")
    jobs.handler(name="follows")(lambda: None).using(after=[child]).enqueue()
    task.using(after=[child]).enqueue("reads its result")

    follower, reader = sorted(run_jobs(), key=lambda job: job.pk)
    assert (follower.state, reader.state) == ("succeeded", "failed")
    assert f"result of job {child.pk}, which this job came after, was pruned" in reader.error


def test_a_failure_travels_up_at_once_and_a_retry_resumes(task, broken):
    broken.add("bad")
    good, bad, slow = (
        task.enqueue("good"),
        task.enqueue("bad"),
        task.using(run_after=60).enqueue("slow"),
    )
    parent = task.using(after=[good, bad, slow]).enqueue("parent")
    root = task.using(after=[parent]).enqueue("root")

    run_jobs(skip_delays=False)
    assert (state(parent), state(root), state(slow)) == ("failed", "failed", "pending")
    assert f"job {bad.pk} (task), which failed: RuntimeError: bad broke" in jobs.explain(parent)
    assert jobs.explain(root).endswith(f"{parent.pk} (task), which failed: RuntimeError: bad broke")

    broken.clear()
    jobs.retry(bad)
    assert names(run_jobs()) == ["bad", "slow", "parent", "root"]


def test_a_job_may_run_whatever_the_outcome(task, broken):
    broken.add("grandchild")
    child = task.using(after=[task.enqueue("grandchild")]).enqueue("child")
    root = task.using(after=[child, task.enqueue("fine")], on_failure="run").enqueue("root")

    run_jobs()

    result = fresh(root).result
    assert [one and one["name"] for one in result["after"]] == [None, "fine"]
    assert ["grandchild broke" in failure for failure in result["failures"]] == [True]


def test_the_first_failure_may_cancel_unstarted_siblings(task, broken):
    broken.add("bad")
    bad, sibling = task.enqueue("bad"), task.using(run_after=60).enqueue("sibling")
    parent = task.using(after=[bad, sibling], on_failure="cancel").enqueue("parent")

    assert names(run_jobs()) == ["bad"]
    assert (state(sibling), state(parent)) == ("cancelled", "failed")

    broken.clear()
    jobs.retry(bad)
    assert sorted(names(run_jobs())) == ["bad", "parent", "sibling"]


def test_a_cancelled_flow_stops_whole_and_can_resume(task):
    @jobs.handler
    def opener():
        task.enqueue("added late")

    with jobs.flow("f", key="k") as flow:
        task.using(after=[opener.enqueue()]).enqueue("waiting")
    running = claim()

    jobs.cancel_flow(flow)
    finish(running)
    run_jobs()
    assert (
        list(flow.jobs.filter(handler="task").values_list("state", flat=True)) == ["cancelled"] * 2
    )

    assert jobs.retry_flow(flow) == 2
    assert sorted(names(run_jobs())) == ["added late", "waiting"]


@pytest.mark.parametrize(("end", "ending"), [(jobs.cancel, "cancelled"), (Job.delete, "failed")])
def test_nothing_waits_for_a_job_that_will_never_run(task, end, ending):
    child = task.enqueue("child")
    parent = task.using(after=[child]).enqueue("parent")
    advance_flows()
    assert jobs.explain(parent) == f"It waits for job {child.pk} (task)."

    end(child)
    run_jobs()

    assert state(parent) == ending
    assert f"job {child.pk}" in fresh(parent).error


def test_children_finish_without_writing_their_parent():
    noop = jobs.handler(name="noop")(lambda: None)
    parent = noop.using(after=noop.enqueue_many([{}] * 2000)).enqueue()

    def writes():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_stat_get_xact_tuples_updated('jobs_wait'::regclass)")
            return cursor.fetchone()[0]

    before = writes()
    run_jobs()

    assert state(parent) == "succeeded"
    assert writes() - before == 2


def test_pruning_spares_a_live_flow_and_later_clears_it(task, broken):
    broken.add("bad")
    with jobs.flow("f"):
        task.enqueue("unrelated")
        parent = task.using(after=[task.enqueue("child")], run_after=60).enqueue("parent")
    task.using(after=[task.enqueue("kept for a retry"), task.enqueue("bad")]).enqueue("failed")
    run_jobs(skip_delays=False)

    age(days=8)
    prune.old_jobs()
    assert Job.objects.count() == 6

    run_jobs()
    assert fresh(parent).result["after"][0]["name"] == "child"
    age(days=31)
    prune.old_jobs()
    assert not any(model.objects.exists() for model in (Job, Dependency, Wait))


def test_a_resumed_flow_starts_no_job_before_its_time(task, broken):
    broken.add("build")
    build = task.enqueue("build")
    launch = task.using(after=build, run_after=86_400).enqueue("launch")
    run_jobs(skip_delays=False)
    assert state(launch) == "failed"

    broken.clear()
    jobs.retry(build)

    assert names(run_jobs(skip_delays=False)) == ["build"]
    assert state(launch) == "pending"
    assert fresh(launch).due_at >= launch.due_at


def test_another_models_id_is_never_taken_for_a_jobs(task):
    bystander, wanted = task.enqueue("bystander"), task.enqueue("wanted")
    pointer = Wait.objects.create(job_id=bystander.pk, blocker_id=wanted.pk, fails_fast=True)

    with pytest.raises(ValueError, match="after must be a Job or its id, not a Wait"):
        task.using(after=[pointer])
    with pytest.raises(TypeError, match="Wait"):
        jobs.cancel(Wait.objects.all())
    jobs.cancel(Wait.objects.values_list("blocker_id", flat=True))

    assert (state(bystander), state(wanted)) == ("pending", "cancelled")
