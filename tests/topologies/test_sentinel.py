import redis

from chaos.rig.database import Database
from chaos.rig.site import Site
from config.servers import Redis
from tests.support import wait_until
from tests.topologies import support


def test_the_bell_follows_a_failover_under_load(start, tmp_path):
    master = start(Redis(tcp=True, password="", options={"repl-diskless-sync-delay": 0}))
    replica = start(Redis(tcp=True, password="", options={"replicaof": f"127.0.0.1 {master.port}"}))
    wait_until(lambda: replica.connect().info()["master_link_status"] == "up", interval=0.1)
    watch = {
        "sentinel monitor": f"bells 127.0.0.1 {master.port} 1",
        "sentinel down-after-milliseconds": "bells 1500",
        "sentinel failover-timeout": "bells 3000",
    }
    sentinels = [
        ("127.0.0.1", start(Redis(tcp=True, password="", sentinel=True, options=watch)).port)
    ]
    entry = {"SENTINELS": sentinels, "MASTER_NAME": "bells", "DB": 0}
    site = start(Site(tmp_path, start(Database()), entry))
    support.start_under_load(site)

    master.kill()
    wait_until(lambda: replica.connect().info()["role"] == "master", 60, interval=0.1)
    wait_until(lambda: _master_port(sentinels) == replica.port, interval=0.1)

    site.stop_load()
    support.assert_the_bell_is_heard(site)
    support.assert_nothing_was_lost(site)


def _master_port(sentinels):
    try:
        return redis.Sentinel(sentinels).discover_master("bells")[1]
    except redis.ConnectionError:
        return None
