import stat
import subprocess
import sys
from pathlib import Path

import psutil
import psycopg
import pytest
import redis

from config.servers import Postgres, Redis, ServerError, programs
from tests.support import CHECKOUT, have_ended, wait_until


def test_committed_rows_survive_a_crash_at_the_same_address():
    with Postgres() as postgres:
        url = postgres.url
        with psycopg.connect(url) as db:
            db.execute("CREATE TABLE notes AS SELECT 'École' AS text")

        postgres.kill()
        assert not postgres.answers()
        postgres.start()

        with psycopg.connect(url) as db:
            assert db.execute("SELECT lower(text) FROM notes").fetchall() == [("école",)]


def test_redis_comes_back_empty():
    with Redis() as server:
        server.connect().set("key", "value")

        server.restart()

        assert server.connect().dbsize() == 0


@pytest.mark.parametrize("kind", [Postgres, Redis])
def test_a_server_listens_only_in_a_private_folder(kind):
    with kind() as server:
        assert psutil.Process(server.child.pid).net_connections("tcp") == []
        assert stat.S_IMODE(server.folder.stat().st_mode) == 0o700

    assert not server.folder.exists()


def test_tcp_is_on_loopback_and_asks_for_the_password():
    with Postgres(tcp=True, options={"work_mem": "7MB"}) as postgres, Redis(tcp=True) as cache:
        for server in postgres, cache:
            sockets = psutil.Process(server.child.pid).net_connections("tcp")
            assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
        with postgres.connect() as db:
            assert db.execute("SHOW work_mem").fetchone() == ("7MB",)
        with pytest.raises(psycopg.OperationalError, match="password"):
            psycopg.connect(postgres.url.replace(postgres.password, "wrong"))
        with pytest.raises(redis.AuthenticationError):
            redis.Redis("127.0.0.1", cache.port).ping()


def test_a_server_that_cannot_start_shows_its_log():
    with pytest.raises(ServerError, match="no-such-option"), Redis(options={"no-such-option": 1}):
        pass


def test_servers_end_with_a_killed_owner_even_while_frozen():
    script = (
        "from config.servers import Postgres, Redis\n"
        "with Postgres() as postgres, Redis() as redis:\n"
        "    postgres.freeze(); redis.freeze()\n"
        "    print(postgres.folder, redis.folder, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], cwd=CHECKOUT, **pipes) as owner:
        folders = [Path(name) for name in owner.stdout.readline().split()]
        family = psutil.Process(owner.pid).children(recursive=True)

        owner.kill()

    assert len(folders) == 2
    wait_until(lambda: have_ended(family))
    assert not any(folder.exists() for folder in folders)


def test_a_missing_program_without_micromamba_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(programs, "ROOT_FOLDER", tmp_path)

    with pytest.raises(ServerError, match="install micromamba"):
        programs.redis_program.__wrapped__()


def test_a_redis_that_is_too_old_is_passed_over(monkeypatch, tmp_path):
    for name, version in ("redis-server", "6.0.16"), ("valkey-server", "8.1.0"):
        (tmp_path / name).write_text(f"#!/bin/sh\necho server v={version}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    assert programs.redis_program.__wrapped__() == tmp_path / "valkey-server"
