"""One run: start everything, inject a plan's faults, let the work drain, and audit it."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from random import Random
from time import monotonic, sleep
from typing import Any

import psycopg

from chaos.audit import Findings, audit
from chaos.faults.postgres import OLD_TRANSACTION
from chaos.faults.scene import Fault, Scene
from chaos.plan import Condition, Plan
from chaos.rig.apps import Apps
from chaos.rig.database import Database
from chaos.rig.site import Site
from chaos.rig.waiting import wait_for
from config.servers import Redis


@dataclass(frozen=True)
class Result:
    seed: int
    condition: Condition
    seconds: float
    faults: Counter[str]
    findings: Findings


def run(plan: Plan, folder: Path) -> Result:
    began = monotonic()
    with ExitStack() as stack:
        database = stack.enter_context(Database(has_standby=plan.condition is Condition.STANDBY))
        redis = stack.enter_context(Redis())
        site = Site(folder, database, {"URL": redis.url}, CHAOS_SABOTAGE=plan.sabotage)
        site.env["CHAOS_APPS"] = str(plan.has_apps)
        site.env["CHAOS_PACE"] = str([plan.jobs, max(plan.seconds, 1)])
        stack.enter_context(site)
        apps = Apps(site, plan.seed) if plan.has_apps else None
        old = None
        if plan.condition is Condition.NO_REDIS:
            redis.stop()
        elif plan.condition is Condition.OLD_TRANSACTION:
            old = stack.enter_context(_old_transaction(database))
        site.add_host()
        # Its clock may be skewed, and a store refuses tokens signed by such a clock, so no apps.
        site.add_host(processes=1, env={"DATABASE_URL": database.relayed_url, "CHAOS_APPS": "0"})
        site.wait_for_workers()

        site.start_load(plan.seed)
        wait_for(site.ordered, 60)
        faults = _inject(plan, site, redis)
        wait_for(lambda: site.ordered() >= plan.jobs, 120, interval=0.5)
        site.stop_load()
        site.drain(plan.patience)
        if apps:
            apps.ask_to_finish()
        if not plan.sabotage:
            redis.start()
            _probe(site)
        if old:
            old.execute("SELECT")  # It raises if the transaction did not last.
        counts = apps.collect() if apps else {}
        findings = audit(site)
        findings.counts.update(counts)
    return Result(plan.seed, plan.condition, monotonic() - began, faults, findings)


def _inject(plan: Plan, site: Site, redis: Redis) -> Counter[str]:
    began, producing = monotonic(), threading.Lock()

    def follow(number: int, lane: list[Fault]) -> list[str]:
        chance = Random(f"{plan.seed} lane {number}")
        scene = Scene(site, redis, site.hosts[number % 2], plan.seed, chance, producing)
        done = []
        for turn, fault in enumerate(lane):
            due = began + plan.seconds * (turn + chance.random()) / len(lane)
            sleep(max(due - monotonic(), chance.uniform(0.3, 1)))
            started = monotonic()
            if fault(scene) is not False:
                done.append(fault.__name__)
            with (site.folder / "faults.txt").open("a") as log:
                print(f"{started:.3f} {monotonic():.3f} lane {number} {fault.__name__}", file=log)
        return done

    with ThreadPoolExecutor(max(len(plan.lanes), 1)) as pool:
        lanes = pool.map(follow, range(len(plan.lanes)), plan.lanes)
        return Counter(name for lane in lanes for name in lane)


def _probe(site: Site) -> None:
    """With the faults over, every worker must be back and listening, unaided."""
    if not site.wait_for_workers(hearing_redis=True, seconds=40):
        site.complaints.append(("recovery", "Not every worker came back and heard Redis again."))
    site.call("producer", "chaos.load.producer", "probe", CHAOS_APPS="0")
    site.drain()


def _old_transaction(database: Database) -> psycopg.Connection[Any]:
    connection = database.primary.connect()
    connection.execute(f"SET application_name = '{OLD_TRANSACTION}'")
    connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    connection.execute("SELECT pg_current_xact_id()")
    return connection
