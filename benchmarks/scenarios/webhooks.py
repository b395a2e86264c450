"""Apple's notifications from the stand-in: receiving, projecting and reconciling."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection

import jobs
from config.servers import Child, free_port
from jobs.models import Job
from webhooks import queues
from webhooks.apple import notifications
from webhooks.apple.snapshots import snapshot_of
from webhooks.ledger.projection import Cause, project
from webhooks.models import Change, Notification, Origin, Source, Subscription
from webhooks.receiving import intake
from webhooks.reconciling.rounds import reconcile, reconcile_all
from webhooks.testing import StandIn
from webhooks.testing.app import DAY
from webhooks.testing.apple import RENEWING, AppleApp, ApplePurchase

from ..growth import FACTOR
from ..scenario import Bench, scenario
from ..workers import execute

ACCEPT = "Accept Apple notifications"
PLAIN = "Plain view with Apple's library"
PROJECT = "Project Apple notifications"
CONNECTIONS = 8


@scenario("webhook-endpoint")
def endpoint(bench: Bench) -> None:
    """Both views run in one Gunicorn, with the project's settings, and no worker is running."""
    with StandIn() as stand_in, web_server() as port:
        app, other = stand_in.apple("ours"), stand_in.apple("plain")
        sides = [
            ("/webhooks/ours/", app, bench.size(800, quick=40), {}),
            ("/plain/plain/", other, bench.size(200, quick=16), {"system": PLAIN}),
        ]
        for path, side, _, _ in sides:
            post_all(port, path, purchases(stand_in, side, 4 * CONNECTIONS))
        for _ in bench.repeats:
            for path, side, count, system in sides:
                seconds = post_all(port, path, purchases(stand_in, side, count))
                bench.record(ACCEPT, count / seconds, unit="notifications/s", **system)
        expect(Notification.objects.count(), len(app.history) + len(other.history))
        expect(Job.objects.count(), len(app.history))
    bench.compare(ACCEPT, PLAIN, must=3)


@scenario("webhook-projection")
def projection(bench: Bench) -> None:
    """From stored notifications to subscription, transaction and change rows."""
    count = bench.size(1_500, quick=30)
    with StandIn() as stand_in, jobs.workers([queues.NOTIFICATIONS], processes=2):
        app = stand_in.apple(credentials="")  # So that no scheduled round joins in.

        def drain(count: int) -> float:
            jobs.pause(queue=queues.NOTIFICATIONS)
            for body in purchases(stand_in, app, count):
                intake.accept(notifications.verify(app.source, body).delivery)
            return until_idle(lambda: jobs.resume(queue=queues.NOTIFICATIONS))

        drain(50)
        for _ in bench.repeats:
            bench.record(PROJECT, count / drain(count), unit="notifications/s")
        expect(stand_in.differences(), [])


@scenario("webhook-reconciling")
def reconciling(bench: Bench) -> None:
    """One round in which few are due, as on any day, and two in which all are, as after an outage.

    Each due one is looked up over HTTP with no rate limit, and a fifth of them have a renewal that
    never arrived. BENCH_SUBSCRIPTIONS sets the size of the larger round in which all are due.
    """
    total, few = bench.size(100_000), bench.size(500)
    large = int(os.environ.get("BENCH_SUBSCRIPTIONS", bench.size(4_000)))
    names = {n: f"Reconcile {n:,} subscriptions, all due" for n in (large // FACTOR, large)}
    jobs.pause(handler=reconcile_all.name)
    with StandIn() as stand_in, jobs.workers([queues.NOTIFICATIONS, queues.STORES], processes=2):
        everyday, overdue = stand_in.apple("everyday"), stand_in.apple("overdue")
        add_paid_up(everyday.source, total - few)
        time_round(overdue, 20)
        for _ in bench.repeats:
            seconds = time_round(everyday, few)
            bench.record(f"Reconcile {total:,} subscriptions, {few:,} due", seconds, unit="s")
            for count, name in names.items():
                bench.record(name, count / time_round(overdue, count), unit="subscriptions/s")
    bench.compare(names[large], work=names[large // FACTOR], must=0.6)


def time_round(app: AppleApp, due: int) -> float:
    add_due(app, due)
    execute("ANALYZE webhooks_subscription, webhooks_transaction")
    seconds = until_idle(lambda: reconcile([app.source]))
    expect(Change.objects.repairs().filter(kind="renewed").count(), len(app.purchases[::5]))
    expect(Subscription.objects.exclude(checked_at=None).count(), due)
    execute("TRUNCATE webhooks_change, webhooks_transaction")
    execute("DELETE FROM webhooks_subscription WHERE customer_id = ''")
    return seconds


def purchases(stand_in: StandIn, app: AppleApp, count: int) -> list[bytes]:
    for _ in range(count):
        app.subscribe()
    return [parcel.body for parcel in stand_in.take()]


def add_paid_up(source: Source, count: int) -> None:
    execute(
        """
        INSERT INTO webhooks_subscription (
            source_id, environment, original_transaction_id, customer_id, account_token,
            is_transferred, product_id, product_type, add_ons, quantity, is_shared, state,
            next_product_id, replaced_by, expires_at, grants_access, access_until, store_data,
            recheck_at, check_error
        )
        SELECT %s, 'Production', n, n, '', false, 'monthly', 'subscription', '{}', 1, false,
            'active', '', '', until, true, until, '{}', until - interval '1 hour', ''
        FROM generate_series(1, %s) n,
            LATERAL (SELECT now() + (1 + mod(n, 29)) * interval '1 day') t (until)
        """,
        source.pk,
        count,
    )


def add_due(app: AppleApp, count: int) -> None:
    """At the store and in our rows. Nothing is signed, which would take longer than the round."""
    app.purchases.clear()
    now, found = app.world.clock(), []
    for _ in range(count):
        purchase = ApplePurchase(app, RENEWING)
        purchase.charge("monthly", 30, now - 30 * DAY)
        found.append(snapshot_of("Production", {**purchase.current}, {**purchase.renewal}, 1, now))
    for first in range(0, count, 500):
        project(app.source, list(filter(None, found[first : first + 500])), Cause(Origin.IMPORT))
    for purchase in app.purchases[::5]:
        purchase.charge("monthly", 30, now, is_renewal=True)


@contextmanager
def web_server() -> Iterator[int]:
    port = free_port()
    environment = {"PORT": str(port), "DJANGO_SETTINGS_MODULE": "benchmarks.plain_webhook.settings"}
    command = [sys.executable, "-m", "gunicorn", "--config", "python:config.web"]
    with Child(command, env=os.environ | environment) as server:
        while server.is_running:
            with suppress(ConnectionError), closing(HTTPConnection("127.0.0.1", port)) as probe:
                probe.connect()
                break
            time.sleep(0.05)
        yield port


def post_all(port: int, path: str, bodies: list[bytes]) -> float:
    """Seconds taken. The client shares the cores, so it is the lightest there is."""
    waiting = iter(bodies)

    def post(_: int) -> None:
        with closing(HTTPConnection("127.0.0.1", port)) as client:
            for body in waiting:
                client.request("POST", path, body, {"Content-Type": "application/json"})
                response = client.getresponse()
                expect((response.status, response.read())[0], 200)

    started = time.perf_counter()
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(post, range(CONNECTIONS)))
    return time.perf_counter() - started


def until_idle(start: Callable[[], object]) -> float:
    started = time.perf_counter()
    start()
    ours = Job.objects.filter(queue__in=[queues.NOTIFICATIONS, queues.STORES])
    ours = ours.exclude(handler=reconcile_all.name)
    while ours.unfinished().exists():
        time.sleep(0.02)
    seconds = time.perf_counter() - started
    expect(ours.filter(state="failed").count(), 0)
    return seconds


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise RuntimeError(f"Expected {wanted}, but found {found}.")
