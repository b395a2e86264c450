"""The fault harness's load and audit, on servers that a test arranges."""

from random import Random

from chaos.audit import audit
from chaos.faults.scene import Scene
from tests.support import wait_until

LOAD_QUEUES = ["bulk", "slow", "ledger", "narrow", "metered", "ordered", "grouped"]


def start_under_load(site):
    """One host for the load, and one for probes that only the bell can wake."""
    site.add_host(processes=1, queues=LOAD_QUEUES)
    add_deaf_host(site)
    load(site)


def add_deaf_host(site, **env):
    site.add_host(processes=1, queues=["probe"], env={"CHAOS_SABOTAGE": "polling", **env})


def load(site):
    site.start_load()
    assert site.wait_for_workers(hearing_redis=True)
    wait_until(site.ordered, 60, interval=0.2)


def assert_nothing_was_lost(site):
    site.stop_load()
    site.drain()
    findings = audit(site)
    assert findings.violations == {}
    assert findings.counts["jobs"]
    return findings


def assert_the_bell_is_heard(site):
    def succeeded():
        return site.database.value(
            "SELECT count(*) FROM jobs_job WHERE queue = 'probe' AND state = 'succeeded'"
        )

    before = succeeded()
    assert site.call("producer", "chaos.load.producer", "probe")
    wait_until(lambda: succeeded() > before, 40, interval=0.1)


def scene(site, host=0):
    return Scene(site, None, site.hosts[host], 0, Random(0))
