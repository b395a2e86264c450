from chaos.rig.database import Database
from chaos.rig.site import Site
from config.servers import Redis
from tests.support import wait_until
from tests.topologies import support
from tests.topologies.network import SERVERS, Network

_LEASES = """
SELECT count(*) FROM jobs_lease JOIN jobs_worker ON name = worker
WHERE version = 'far' AND queue = ANY(%s)
"""
_DONE_SINCE = """
SELECT count(*) FROM jobs_job JOIN jobs_worker ON name = worker
WHERE version = 'far' AND finished_at > %s
"""


def test_a_host_that_is_cut_off_loses_its_jobs_and_works_again_once_let_back(start, tmp_path):
    network = start(Network(hosts=2))
    with network.among_the_servers():
        database = start(Database(options={"listen_addresses": SERVERS}))
        redis = start(Redis(options={"bind": SERVERS, "port": 6379, "protected-mode": "no"}))
    with (database.primary.data / "pg_hba.conf").open("a") as rules:
        rules.write(f"host all all {SERVERS}/24 trust\n")
    database.rows("SELECT pg_reload_conf()")
    site = start(Site(tmp_path, database, {"URL": redis.url}))
    for name, namespace in zip(["near", "far"], network.hosts, strict=True):
        env = {
            "DATABASE_URL": f"postgres://waybill@{SERVERS}/waybill",
            "CHAOS_REDIS": f'{{"URL": "redis://{SERVERS}"}}',
            "CHAOS_JOBS": f'{{"VERSION": "{name}"}}',
        }
        site.add_host(processes=1, env=env, wrapper=["ip", "netns", "exec", namespace])
    support.load(site)

    wait_until(lambda: database.value(_LEASES, ["slow"]), interval=0.1)
    network.cut_off(1)
    wait_until(lambda: not database.value(_LEASES, support.LOAD_QUEUES), interval=0.2)
    network.heal()
    healed_at = database.value("SELECT now()")

    wait_until(lambda: database.value(_DONE_SINCE, healed_at), 60, interval=0.2)
    support.assert_nothing_was_lost(site)
