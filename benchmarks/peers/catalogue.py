"""The peers, their installation, and their producers as seen from the benchmark's process."""

import functools
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import django

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Peer:
    name: str
    slug: str
    is_node: bool = False
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def command(self) -> list[str]:
        if self.is_node:
            return ["node", str(node_folder() / "main.mjs"), self.slug]
        return [str(python()), "-m", f"{__package__}.python", self.slug]

    @property
    def is_wanted(self) -> bool:
        wanted = os.environ["BENCH_PEERS"]
        return not wanted or self.slug in wanted.split(",")


DJANGO_RQ = Peer("django-rq", "django_rq", environment={"BENCH_APPS": "django_rq"})
CELERY = Peer("Celery", "celery")
DRAMATIQ = Peer("Dramatiq", "dramatiq")
PROCRASTINATE = Peer("Procrastinate", "procrastinate")
PGQUEUER = Peer("PgQueuer", "pgqueuer")
BULLMQ = Peer("BullMQ on Redis", "bullmq", is_node=True)
BULLMQ_POSTGRES = Peer("BullMQ on PostgreSQL", "bullmq-postgres", is_node=True)
GRAPHILE = Peer("Graphile Worker", "graphile-worker", is_node=True)

ALL = (DJANGO_RQ, CELERY, DRAMATIQ, PROCRASTINATE, PGQUEUER, BULLMQ, BULLMQ_POSTGRES, GRAPHILE)


class RemoteProducer:
    """Has the methods of `workload.producer.Producer`. The peer's process does the timing."""

    def __init__(self, peer: Peer) -> None:
        self.process = subprocess.Popen(
            [*peer.command, "produce"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | peer.environment,
            text=True,
        )
        self.version: str = self._answer()

    def __getattr__(self, method: str) -> Any:
        def call(*arguments: object) -> Any:
            print(json.dumps([method, *arguments]), file=self.process.stdin, flush=True)
            return self._answer()

        return call

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()

    def _answer(self) -> Any:
        if self.process.stdout and (line := self.process.stdout.readline()):
            return json.loads(line)
        raise RuntimeError("The peer's producer exited.")


@functools.cache
def python() -> Path:
    """The peers' interpreter, with the same Django as Waybill's."""
    venv = Path(f"{sys.prefix}-peers")
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if not venv.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, venv], check=True)
    install = ["pip", "install", "--compile-bytecode", "--python", str(venv)]
    wanted = ["-r", str(HERE / "requirements.txt"), f"django=={django.__version__}"]
    subprocess.run([*uv, *install, *wanted], check=True)
    return venv / "bin" / "python"


@functools.cache
def node_folder() -> Path:
    if not shutil.which("npm"):
        raise RuntimeError("BullMQ and Graphile Worker need Node.js 20 or later, and npm.")
    folder = HERE / "node"
    installed = folder / "node_modules" / ".package-lock.json"
    if (
        not installed.exists()
        or installed.stat().st_mtime < (folder / "package.json").stat().st_mtime
    ):
        options = ["--no-package-lock", "--no-audit", "--no-fund", "--loglevel=error"]
        subprocess.run(["npm", "install", *options], cwd=folder, check=True, stdout=sys.stderr)
        installed.touch()
    return folder
