"""Run the scenarios, each in a process and a database of its own, and report."""

import argparse
import os
import pkgutil
import platform
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import django
import msgspec
from django.core.management import call_command
from django.db import connections

from config.servers import Child, Postgres, Redis

from . import report, scenarios
from .results import Results
from .scenario import SCENARIOS, Scenario

# Commits are durable. The large log keeps checkpoints out of the timed stretches.
POSTGRES = {"shared_buffers": "1GB", "max_wal_size": "16GB", "checkpoint_timeout": "1h"}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("--only", help="scenarios to run, separated by commas")
    parser.add_argument("--peers", help="peers to run, separated by commas, or `none`")
    parser.add_argument("--repeats", type=int, help="3 by default, or 1 with --quick")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that all runs")
    parser.add_argument("--out", type=Path, default=Path("build/bench"))
    options = parser.parse_args()

    with Postgres(options=POSTGRES) as postgres, Redis() as redis:
        os.environ.update(
            DJANGO_SETTINGS_MODULE="benchmarks.settings",
            DATABASE_URL=postgres.url,
            REDIS_URL=redis.url,
            SECRET_KEY="only for benchmarks",
            HTTPS="false",
            DEBUG="false",
            LOG_LEVEL="WARNING",
            BENCH_PEERS=options.peers or "",
            BENCH_QUICK="1" if options.quick else "",
            BENCH_REPEATS=str(options.repeats or (1 if options.quick else 3)),
        )
        django.setup()
        for module in pkgutil.iter_modules(scenarios.__path__):
            import_module(f"{scenarios.__name__}.{module.name}")
        names = options.only.split(",") if options.only else list(SCENARIOS)
        if unknown := set(names) - set(SCENARIOS):
            parser.error(f"no scenario is called {unknown.pop()!r}: {', '.join(SCENARIOS)}")
        call_command("migrate", run_syncdb=True, verbosity=0)
        connections.close_all()

        results = Results(versions=versions(postgres, redis))
        for name in dict.fromkeys(n for asked in names for n in (*SCENARIOS[asked].needs, asked)):
            started = time.monotonic()
            print(name, end=" ", file=sys.stderr, flush=True)
            results.merge(run(SCENARIOS[name], postgres, redis))
            print(f"took {time.monotonic() - started:.0f} s", file=sys.stderr)
            report.write(results, options.out)
    print(f"\n{report.markdown(results)}\nWritten to {options.out}")
    return 1 if results.failures else 0


def run(scenario: Scenario, postgres: Postgres, redis: Redis) -> Results:
    with postgres.connect("postgres") as db, tempfile.TemporaryDirectory() as folder:
        db.execute("DROP DATABASE IF EXISTS scenario WITH (FORCE)")
        db.execute("CREATE DATABASE scenario TEMPLATE waybill")
        db.execute("CHECKPOINT")
        redis.restart()
        environment = os.environ | {
            "DATABASE_URL": postgres.url_of("scenario"),
            "BENCH_MODULE": scenario.function.__module__,
            "BENCH_FOLDER": folder,
            "BENCH_TALLY": folder,
            "BENCH_ONLY_JOBS": "1" if scenario.only_jobs else "",
        }
        command = [sys.executable, "-m", "benchmarks.run_one", scenario.name]
        with Child(command, env=environment) as child:
            failed = child.process.wait()
        written = Path(folder, "results.json")
        results = Results()
        if written.exists():
            results = msgspec.json.decode(written.read_bytes(), type=Results)
        if failed:
            results.failures.append(scenario.name)
        return results


def versions(postgres: Postgres, redis: Redis) -> dict[str, str]:
    with postgres.connect("postgres") as db, redis.connect() as client:
        info = client.info()
        kind = "valkey" if "valkey_version" in info else "redis"
        return {
            platform.system(): f"{platform.machine()}, {os.cpu_count()} cores",
            "Python": platform.python_version(),
            "Django": django.get_version(),
            "PostgreSQL": str(db.info.parameter_status("server_version")).split()[0],
            kind.title(): info[f"{kind}_version"],
        }


if __name__ == "__main__":
    sys.exit(main())
