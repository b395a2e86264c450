from django.core.management import call_command

import jobs
from jobs.operate import failures, health
from jobs.testing import run_jobs


def summary():
    return [(str(one.cause), one.given_up, len(one.retrying)) for one in failures.groups()]


def test_failures_group_by_handler_class_and_line_whatever_their_text(db):
    @jobs.handler(name="parse", max_attempts=1)
    def parse(n):
        if n < 3:
            raise KeyError(n)
        if n < 5:
            raise KeyError(n)
        raise OSError(n)

    parse.using(after=parse.enqueue_many({"n": n} for n in range(6))).enqueue(0)
    run_jobs("default")

    assert [line[:2] for line in summary()] == [
        ("KeyError in parse", 3),
        ("KeyError in parse", 2),
        ("OSError in parse", 1),
    ]


def test_a_job_counts_once_and_leaves_its_group_when_it_recovers(db):
    @jobs.handler(name="flaky", max_attempts=3, backoff=lambda attempt: 60)
    def flaky():
        if jobs.current().attempt < 5:
            raise OSError

    job = flaky.enqueue()
    run_jobs("default", skip_delays=False)
    assert summary() == [("OSError in flaky", 0, 1)]

    run_jobs("default")
    assert summary() == [("OSError in flaky", 1, 0)]

    jobs.retry(job)
    assert summary() == []
    run_jobs("default")
    assert summary() == []


def test_a_flood_hides_no_older_cause(till):
    jobs.handler(name="rare", max_attempts=1)(lambda: 1 / 0).enqueue()
    till.fail(failures.RECENT + 1)

    assert [line[1] for line in summary()] == [failures.RECENT + 1, 1]


def test_a_few_failures_among_many_successes_are_only_a_warning(till):
    till.charge.enqueue_many([{}] * 10)
    till.fail(6)
    assert [(one.kind, one.severity) for one in health.problems()] == [("failing", "warning")]

    till.fail(6)
    assert [(one.kind, one.severity) for one in health.problems()] == [("failing", "error")]


def test_the_command_retries_at_a_pace_and_dismisses(till):
    first, second, _ = till.fail(3)

    call_command("jobs", "retry", str(first), str(second), "--pace=1/h")
    call_command("jobs", "dismiss", "--handler=charge")

    assert "runs in 60 min" in jobs.explain(second)
    assert summary() == []
