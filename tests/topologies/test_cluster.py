import pytest
from redis.crc import key_slot

from chaos.rig.database import Database
from chaos.rig.site import Site
from config.servers import Redis, free_port
from config.servers.programs import redis_program, version
from jobs.bell import cluster
from tests.support import wait_until
from tests.topologies import support

PREFIX = "{rq}"
SLOT = key_slot(PREFIX.encode())


@pytest.fixture
def nodes(start):
    """The owner of our slot, and the owner of all the others."""
    if version(redis_program()) < (7, 0):
        pytest.skip("Setting up the cluster needs Redis 7 or Valkey")
    options = {"cluster-enabled": "yes", "cluster-require-full-coverage": "no"}
    owner, other = (
        start(Redis(tcp=True, password="", options={**options, "cluster-port": free_port()}))
        for _ in range(2)
    )
    command(owner, "ADDSLOTS", SLOT)
    command(other, "ADDSLOTSRANGE", 0, SLOT - 1, SLOT + 1, 16383)
    command(owner, "MEET", "127.0.0.1", other.port, other.options["cluster-port"])
    for node in (owner, other):
        wait_until(lambda node=node: is_ready(node), interval=0.1)
    return owner, other


def command(node, *words):
    with node.connect() as client:
        return client.execute_command("cluster", *words)


def is_ready(node):
    return len(command(node, "SLOTS")) == 3 and "cluster_state:ok" in str(command(node, "INFO"))


def test_the_slots_owner_is_found_again_after_it_changes_under_load(start, tmp_path, nodes):
    owner, other = nodes
    site = Site(tmp_path, start(Database()), {"URL": other.url}, RQ_KEY_PREFIX=PREFIX)
    support.start_under_load(start(site))
    wait_until(owner.connect().dbsize)
    assert {key_slot(key) for key in owner.connect().scan_iter()} == {SLOT}
    assert other.connect().keys() == []

    heir = command(other, "MYID")
    command(other, "SETSLOT", SLOT, "IMPORTING", command(owner, "MYID"))
    command(other, "SETSLOT", SLOT, "NODE", heir)
    wait_until(lambda: len(command(owner, "SLOTS")) == 1, interval=0.1)

    site.stop_load()
    support.assert_the_bell_is_heard(site)
    support.assert_nothing_was_lost(site)

    owner.kill()  # When the configured node is gone, another is asked.
    client = owner.connect()
    cluster.follow_slot(client, PREFIX, [("127.0.0.1", other.port)])
    assert client.ping()


def test_a_hash_tag_does_no_harm_on_a_single_server(start):
    client = start(Redis(tcp=True)).connect()

    cluster.follow_slot(client, PREFIX)

    assert client.ping()
