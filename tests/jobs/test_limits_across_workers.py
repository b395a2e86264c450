"""Limits hold across several real worker processes, as the handlers themselves saw it."""

import time

import pytest

import jobs
from jobs.declare import registry
from jobs.declare.queues import Policy
from jobs.models import Worker
from jobs.store import declarations
from jobs.testing.server import serve
from tests.jobs.shop import handlers as shop
from tests.jobs.shop.models import Mark
from tests.jobs.support import all_finished, finished
from tests.support import wait_until


@pytest.fixture
def four_workers(start_worker):
    def start(**policy):
        registry.queues["shop-other"] = Policy(**policy)
        declarations.publish()
        start_worker(processes=2), start_worker(processes=2)
        wait_until(lambda: Worker.objects.count() == 4)

    return start


def marks(prefix=""):
    return list(Mark.objects.filter(name__startswith=prefix).order_by("at"))


def most_at_once(spans):
    return max(sum(other.at <= one.at < other.until for other in spans) for one in spans)


def most_in_a_window(moments, seconds):
    return max(sum(one <= other < one + seconds for other in moments) for one in moments)


def test_queue_limits_hold_and_an_operator_can_change_them(four_workers):
    four_workers(concurrency=3)
    shop.plain_span.enqueue_many({"seconds": 0.15 * (n % 10 == 0)} for n in range(150))
    all_finished()
    assert most_at_once(marks()) == 3
    Mark.objects.all().delete()

    jobs.set_limits("shop-other", concurrency=None, rate="10/500ms")
    shop.plain_span.enqueue_many({"seconds": 0.3 * (n % 7 == 0)} for n in range(50))
    all_finished()

    assert most_in_a_window([mark.at for mark in marks()], 0.5) <= 10


def test_a_flooding_tenant_is_limited_and_delays_no_other(four_workers):
    four_workers(group_concurrency=2, group_rate="6/500ms")
    shop.span.enqueue_many([{"tenant": "a", "seconds": 0.05}] * 20_000)
    wait_until(lambda: len(marks("a")) >= 20)

    assert finished(shop.span.enqueue("b")).state == "succeeded"

    assert most_at_once(marks("a")) == 2
    assert most_in_a_window([mark.at for mark in marks("a")], 0.5) <= 6


def test_groups_keep_their_order_through_retries(four_workers):
    four_workers(ordered=True)
    shop.span.enqueue_many(
        {"tenant": tenant, "n": n, "fail_first": n % 7 == 3} for n in range(25) for tenant in "abc"
    )

    all_finished()

    for tenant in "abc":
        assert [mark.name for mark in marks(tenant)] == [f"{tenant}:{n}" for n in range(25)]


def test_a_named_limit_on_requests_is_shared(start_worker):
    arrivals = []

    def service(environ, start_response):
        arrivals.append(time.time())
        start_response("200 OK", [("Content-Length", "0")])
        return [b""]

    with serve(service) as url:
        shop.fetch.enqueue_many([{"url": url}] * 25)
        start_worker(processes=2)
        all_finished()

    # A request is stamped when it leaves, and a busy machine may deliver it a little late.
    assert len(arrivals) == 25
    assert most_in_a_window(arrivals, 0.5) <= 10
