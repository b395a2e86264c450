import pytest

import jobs
from jobs.testing import run_jobs
from tests.jobs.support import claim, events, expire, fresh, state

pytestmark = pytest.mark.django_db


@pytest.fixture
def store():
    """`answers` are the checks' answers in turn, the last one for ever."""

    class Store:
        log = []
        answers = []
        error = None

        @staticmethod
        @jobs.handler(max_attempts=2)
        def submit(app: int):
            Store.log.append("submit")
            if Store.error:
                raise Store.error
            return "receipt"

    @Store.submit.verify(every=10, within=25)
    def is_there(app: int):
        Store.log.append("check")
        answer = Store.answers.pop(0) if len(Store.answers) > 1 else Store.answers[0]
        if isinstance(answer, Exception):
            raise answer
        return answer

    return Store


def test_a_job_stays_unconfirmed_and_releases_nobody_until_the_check_agrees(store):
    store.answers = [False, True]
    job = store.submit.enqueue(1)
    dependent = (
        jobs.handler(name="next")(lambda: jobs.current().results).using(after=[job]).enqueue()
    )

    run_jobs(skip_delays=False)
    assert (state(job), state(dependent)) == ("unconfirmed", "waiting")
    assert "not confirmed yet" in jobs.explain(job)

    run_jobs()
    assert (fresh(dependent).result, fresh(job).attempts) == (["receipt"], 1)
    assert store.log == ["submit", "check", "check"]


def test_past_the_deadline_the_attempt_has_failed_and_a_rerun_checks_first(store):
    store.answers = [False]
    job = store.submit.enqueue(1)

    run_jobs()

    assert store.log == ["submit", *["check"] * 5, "submit", *["check"] * 4]
    assert (state(job), fresh(job).error) == ("failed", "Its effect was not confirmed within 25 s.")


def test_an_effect_that_landed_despite_an_error_is_not_repeated(store):
    store.answers, store.error = [True], ConnectionError()
    job = store.submit.enqueue(1)

    run_jobs()

    assert (store.log, state(job)) == (["submit", "check"], "succeeded")


@pytest.mark.parametrize(
    ("answers", "submits"), [([False] * 3 + [True], 0), ([False] * 4 + [True], 1)]
)
def test_after_a_crash_the_check_gets_its_whole_window(store, answers, submits):
    store.answers = answers
    job = store.submit.enqueue(1)
    expire(claim())

    run_jobs()

    assert store.log[:4] == ["check"] * 4
    assert (store.log.count("submit"), state(job), events(job)) == (submits, "succeeded", ["lost"])


@pytest.mark.parametrize("error", [ConnectionError(), jobs.PermanentError()])
def test_a_check_that_raises_means_unknown_never_absent(store, error):
    store.answers = [error]
    job = store.submit.enqueue(1)

    run_jobs()
    assert (store.log.count("submit"), state(job)) == (1, "failed")

    store.answers = [True]
    jobs.retry(job)
    run_jobs()
    assert (store.log.count("submit"), state(job)) == (1, "succeeded")


def test_a_check_may_ask_to_wait(store):
    store.answers = [jobs.RetryLater(5), True]
    job = store.submit.enqueue(1)

    run_jobs()

    assert (store.log, state(job), events(job)) == (["submit", "check", "check"], "succeeded", [])


def test_a_plain_handler_can_be_interrupted_after_its_async_check():
    aborts = []

    @jobs.handler(max_attempts=2)
    def submit():
        aborts.append(jobs.current().abort)
        raise RuntimeError("Refused.")

    @submit.verify()
    async def is_there():
        return False

    submit.enqueue()
    run_jobs()

    assert aborts == [None, None]


def test_a_check_must_take_the_handlers_arguments():
    @jobs.handler
    def submit(app: int, track: str = "beta"): ...

    submit.verify(lambda app, track="beta": True)
    assert list(submit.problems()) == []
    for misfit in (lambda app: True, lambda app, track: True):
        submit.verify(misfit)
        assert "'track'" in next(submit.problems())


class Ambiguous:
    def __bool__(self):
        raise ValueError("Neither true nor false.")


class NotAwaited:
    def __await__(self):
        yield


@pytest.mark.parametrize("answer", [Ambiguous(), NotAwaited()])
def test_what_is_no_answer_confirms_nothing(store, answer):
    store.answers = [answer]
    job = store.submit.enqueue(1)
    run_jobs()

    assert state(job) == "failed"
    assert store.log.count("submit") == 1
