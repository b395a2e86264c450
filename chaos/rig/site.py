"""A deployment of the load: its schema, its hosts and its producer, on servers that are given."""

import json
import os
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any, Self

from chaos.load import terms
from chaos.rig.database import Database
from chaos.rig.host import Host
from chaos.rig.waiting import wait_for
from config.servers import Child

CHECKOUT = Path(__file__).resolve().parents[2]

# The audit's own eye in the database: it sees any write to a job that had already ended.
_PREPARE = f"""
CREATE TABLE chaos_rewrite (job_id bigint, was text, became text);
CREATE FUNCTION chaos_rewrite() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO chaos_rewrite VALUES (old.id, old.state, new.state); RETURN NULL; END $$;
CREATE TRIGGER chaos_rewrite AFTER UPDATE ON jobs_job FOR EACH ROW
    WHEN (old.finished_at IS NOT NULL AND old.queue <> 'default' AND old.handler NOT LIKE '%.%')
    EXECUTE FUNCTION chaos_rewrite();
INSERT INTO load_account SELECT id, 0 FROM generate_series(0, {terms.ACCOUNTS - 1}) AS id;
CREATE TABLE chaos_first_tick AS SELECT next_at FROM jobs_schedule WHERE name = 'tick';
"""

_LEFT = """
SELECT (SELECT count(*) FROM jobs_outbox WHERE handler <> 'tick' AND handler NOT LIKE '%.%')
     + (SELECT count(*) FROM jobs_wait)
     + (SELECT count(*) FROM jobs_lease, unnest(job_ids) AS held JOIN jobs_job job ON job.id = held
        WHERE handler <> 'tick' AND handler NOT LIKE '%.%')
"""


@dataclass(frozen=True)
class Freeze:
    pid: int
    began: float
    ended: float


class Site:
    """`redis` is an entry of RQ_QUEUES. Logs and the witness's file go to `folder`."""

    def __init__(
        self, folder: Path, database: Database, redis: Mapping[str, Any], **env: str
    ) -> None:
        self.folder, self.database = folder, database
        self.witness = folder / "witness"
        self.env = {
            "DJANGO_SETTINGS_MODULE": "chaos.settings",
            "PYTHONPATH": str(CHECKOUT),
            "PYTHONDONTWRITEBYTECODE": "",  # Each restart would compile every library again.
            "DATABASE_URL": database.url,
            "CHAOS_REDIS": json.dumps(redis),
            "CHAOS_WITNESS": str(self.witness),
            **env,
        }
        self.hosts: list[Host] = []
        self.producer: Child | None = None
        # What the audit needs to know of the faults, and what they saw go wrong themselves.
        self.freezes: list[Freeze] = []
        self.deployed_at = float("inf")
        self.complaints: list[tuple[str, str]] = []
        self._stack = ExitStack()
        self._load_began = 0.0

    def __enter__(self) -> Self:
        self.witness.write_text("")
        if not self.migrate():
            raise RuntimeError((self.folder / "migrate.log").read_text()[-2000:])
        self.database.rows(_PREPARE)
        return self

    def __exit__(self, *_: object) -> None:
        for host in self.hosts:
            host.close()
        self._stack.close()

    def spawn(self, log: str, command: list[str], env: Mapping[str, str] = {}) -> Child:
        with (self.folder / f"{log}.log").open("ab") as file:
            environment = {**os.environ, **self.env, **env}
            child = Child(command, env=environment, stdout=file, stderr=file, cwd=self.folder)
        self._stack.callback(child.kill)
        return child

    def call(self, log: str, module: str, *arguments: str, **env: str) -> bool:
        """Run a Python module to its end. True if it succeeded."""
        child = self.spawn(log, [sys.executable, "-m", module, *arguments], env)
        wait_for(lambda: not child.is_running, 120, interval=0.02)
        child.kill()
        return child.process.returncode == 0

    def migrate(self, **env: str) -> bool:
        return self.call("migrate", "django", "migrate", "--run-syncdb", "--skip-checks", **env)

    def add_host(self, **options: Any) -> Host:
        self.hosts.append(Host(f"host-{len(self.hosts)}", self.spawn, **options))
        return self.hosts[-1]

    def wait_for_workers(self, *, hearing_redis: bool = False, seconds: float = 60) -> bool:
        pids = "SELECT array_agg(pid) FROM jobs_worker WHERE hears_redis OR NOT %s"

        def are_all_there() -> bool:
            known = set(self.database.value(pids, hearing_redis) or ())
            return all(
                sum(worker.pid in known for worker in host.workers()) >= host.processes
                for host in self.hosts
            )

        return wait_for(are_all_there, seconds)

    def start_load(self, seed: int = 0, **env: str) -> None:
        self.stop_load()
        self._load_began = self._load_began or monotonic()
        command = [sys.executable, "-m", "chaos.load.producer", str(seed), str(self._load_began)]
        self.producer = self.spawn("producer", command, {**env, "CHAOS_APPS": "0"})

    def stop_load(self) -> None:
        if self.producer:
            if not self.producer.is_running:
                self.complaints.append(("enqueue", "The producer ended with an error."))
            self.producer.kill()
        self.producer = None

    def ordered(self) -> int:
        """How many jobs the committed orders come to."""
        return int(self.database.value("SELECT sum(size) FROM load_order") or 0)

    def drain(self, patience: float = 40) -> None:
        """Wait until the load's jobs have ended, or none has for `patience` seconds."""
        fewest, progressed_at = float("inf"), monotonic()

        def is_over() -> bool:
            nonlocal fewest, progressed_at
            left = self.database.value(_LEFT)
            if left is not None and left < fewest:
                fewest, progressed_at = left, monotonic()
            return left == 0 or monotonic() - progressed_at > patience

        wait_for(is_over, 600, interval=0.25)
