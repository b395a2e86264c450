"""The engine's limits refuse quickly under a memory cap, and below them costs are proportional."""

from functools import partial, reduce
from typing import Any

import pytest

import jobs
from jobs import manifest
from jobs.declare import payload
from jobs.models import Job
from jobs.redaction import scrub
from jobs.run.outcomes import MAX_ERROR, MAX_TRACEBACK
from jobs.store.journal import MAX_LOG_CHARACTERS
from jobs.testing import run_jobs
from tests.limits.support import assert_proportional, capped, sparse

TOO_MUCH = {
    "one-over": (lambda: "x" * payload.MAX_BYTES, "limit"),
    "long-text": (lambda: "x" * (200 << 20), "limit"),
    "long-list": (lambda: [0] * 20_000_000, "limit"),
    "deep": (lambda: reduce(lambda inner, _: [inner], range(100_000), []), "deep"),
    "repeated-text": (lambda: ["x" * 1_000_000] * 10_000, "limit"),
    "repeated-lists": (lambda: reduce(lambda inner, _: [inner, inner], range(60), []), "limit"),
}


@pytest.fixture
def take(db):
    @jobs.handler(name="take")
    def take(value: Any) -> None:
        pass

    return take


@pytest.mark.parametrize("case", TOO_MUCH)
def test_too_much_is_refused_as_an_argument_and_as_a_result(take, case):
    make, cause = TOO_MUCH[case]
    value = make()
    giver = jobs.handler(name="give")(lambda: value).enqueue()

    with capped():
        with pytest.raises(jobs.InvalidArguments, match=cause):
            take.enqueue(value)
        run_jobs()

    assert list(Job.objects.values_list("pk", "state")) == [(giver.pk, "failed")]
    assert cause in Job.objects.get().error


def test_a_flood_of_logs_and_a_huge_error_are_cut_to_size(db):
    text = "words " * 1_000_000

    @jobs.handler(name="shout", max_attempts=1)
    def shout():
        for _ in range(100):
            jobs.current().log(text[:20_000])
        raise ValueError(text)

    job = shout.enqueue()
    with capped(megabytes=128, cpu_seconds=10):
        run_jobs()

    job.refresh_from_db()
    assert 0 < len("".join(job.log_lines())) <= MAX_LOG_CHARACTERS
    assert len(job.error) < MAX_ERROR + 50
    assert len(job.history().get().traceback) < MAX_TRACEBACK + 50


def test_a_fleet_file_past_the_limit_is_refused_unread(tmp_path):
    path = sparse(tmp_path / "fleet.csv", manifest.MAX_BYTES + 1)

    with capped(), pytest.raises(manifest.ManifestError, match="larger"):
        manifest.read(path)


def test_a_fleet_file_nested_without_end_is_refused(tmp_path):
    (path := tmp_path / "fleet.json").write_text("[" * 200_000)

    with capped(megabytes=300), pytest.raises(manifest.ManifestError):
        manifest.read(path)


def test_arguments_cost_in_proportion(take):
    def prepare(size):
        return partial(take.enqueue, [{"id": n, "name": "é"} for n in range(size)])

    assert_proportional(prepare, 2000)


def test_a_bulk_enqueue_costs_in_proportion(take):
    assert_proportional(lambda size: partial(take.enqueue_many, [{"value": 1}] * size), 500)


@pytest.mark.parametrize("piece", ["://", "://a:", "?token", "Bearer a", "&a", "a"])
def test_scrubbing_costs_in_proportion_on_text_that_nearly_matches(piece):
    assert_proportional(lambda size: partial(scrub, piece * size, 10**7), 2000)


def test_a_fleet_file_costs_in_proportion(tmp_path):
    def prepare(size):
        path = tmp_path / f"{size}.csv"
        path.write_text("slug,name\n" + "".join(f"app-{n},App {n}\n" for n in range(size)))
        return partial(manifest.read, path)

    assert_proportional(prepare, 500)
