import shutil

import psycopg
import pytest

from chaos.faults import workers
from chaos.rig.database import Database
from chaos.rig.site import Site
from config.servers import Child, Redis, ServerError, programs
from config.servers.base import Server
from config.servers.postgres import as_server, give_to_server, write_for_server
from tests.topologies import support


class PgBouncer(Server):
    """Has fewer server connections than clients, and hands them out in turn."""

    def __init__(self, postgres):
        try:
            found = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
            self.program = found or programs.install("pgbouncer", "pgbouncer")
        except ServerError:
            pytest.skip("PgBouncer is not installed, and could not be fetched")
        super().__init__(tcp=False)
        give_to_server(self.folder)
        lines = [
            "[databases]",
            f"waybill = host={postgres.folder} user=waybill",
            "[pgbouncer]",
            f"unix_socket_dir = {self.folder}",
            "listen_port = 5432",
            "auth_type = any",
            "pool_mode = transaction",
            "default_pool_size = 12",
            "server_round_robin = 1",
        ]
        write_for_server(self.folder / "pgbouncer.ini", "\n".join(lines))

    @property
    def url(self):
        return f"postgres://waybill@/waybill?host={self.folder}"

    def answers(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def spawn(self, **options):
        return Child([self.program, "pgbouncer.ini"], **as_server(), **options)


def test_everything_works_in_transaction_mode(start, tmp_path):
    database = start(Database())
    pooler = start(PgBouncer(database.primary))
    site = start(Site(tmp_path, database, {"URL": start(Redis()).url}, DATABASE_URL=pooler.url))
    site.add_host()
    support.load(site)

    assert workers.kill_worker(support.scene(site))
    pooler.kill()
    pooler.start()

    support.assert_nothing_was_lost(site)
    assert "prepared statement" not in database.primary.log.read_text()
