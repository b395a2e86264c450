"""Lost connections that other job systems' users have reported."""

import json
from time import sleep

import pytest

from chaos.faults.workers import EXIT_DEADLINE
from chaos.rig.database import Database
from chaos.rig.relay import Relay
from chaos.rig.site import Site
from chaos.rig.waiting import living
from config.servers import Redis
from tests.support import wait_until
from tests.topologies import support


@pytest.fixture
def redis(start):
    return start(Redis())


@pytest.fixture
def site(start, tmp_path, redis):
    return start(Site(tmp_path, start(Database()), {"URL": redis.url}))


def test_sigterm_meets_its_deadline_while_the_database_is_silent(site):
    host = site.add_host(processes=1, env={"DATABASE_URL": site.database.relayed_url})
    support.load(site)
    busy = "SELECT count(*) FROM jobs_lease WHERE queue IN ('slow', 'ledger')"
    wait_until(lambda: site.database.value(busy), interval=0.1)
    family = host.family()

    site.database.relay.silence()
    family[0].terminate()

    wait_until(lambda: not living(family), EXIT_DEADLINE)
    assert host.supervisor.process.wait() == 0


def test_workers_resume_unaided_after_redis_restarts_again_and_again(site, redis):
    support.start_under_load(site)
    workers = [host.workers() for host in site.hosts]

    for _ in range(5):
        redis.kill()
        sleep(0.2)
        redis.start()
        sleep(0.2)

    site.stop_load()
    support.assert_the_bell_is_heard(site)
    support.assert_nothing_was_lost(site)
    assert site.hosts[1].workers() == workers[1]


def test_the_bell_is_heard_again_after_only_its_connection_is_cut(start, site, redis):
    link = start(Relay("redis.sock", lambda: redis.socket))
    support.add_deaf_host(site, CHAOS_REDIS=json.dumps({"URL": f"unix://{link.path}"}))
    assert site.wait_for_workers(hearing_redis=True)

    for harm in (link.cut, link.forget):
        harm()

        support.assert_the_bell_is_heard(site)
        site.drain()


def test_a_worker_that_loses_a_vital_thread_is_replaced(site):
    site.add_host(processes=1, env={"CHAOS_SABOTAGE": "watchdog"})

    wait_until(lambda: "exited with status 1" in (site.folder / "host-0.log").read_text(), 60)
