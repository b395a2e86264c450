"""`python -m chaos.soak`: one worker process runs a million jobs, while pruning keeps up.

A week's retention is squeezed into seconds, and autovacuum is woken as much more often.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from time import sleep
from typing import NamedTuple

from chaos.rig.database import Database
from chaos.rig.site import Site
from config.servers import Redis

KEEP = dict.fromkeys(["KEEP_FINISHED", "KEEP_FAILED", "KEEP_KEYS"], 2)
MEMORY_SLACK, TABLE_SLACK = 1.10, 1.25

_SIZES = """
SELECT (SELECT last_value FROM jobs_job_id_seq), sum(pg_total_relation_size(oid))::bigint
FROM pg_class WHERE relname LIKE 'jobs%' AND relkind = 'r'
"""


class Sample(NamedTuple):
    jobs: int
    tables: int
    memory: int


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m chaos.soak", description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    total = parser.parse_args().jobs
    samples = soak(total)
    tenths = [[s for s in samples if min(s.jobs * 10 // total, 9) == n] for n in range(10)]
    print(f"{'jobs':>10} {'worker':>10} {'tables':>10}")
    for some in filter(None, tenths):
        jobs, tables, memory = map(max, zip(*some, strict=True))
        print(f"{jobs:>10,} {memory / 2**20:>7.1f} MB {tables / 2**20:>7.1f} MB")
    memory_growth = _peak(tenths).memory / _peak(tenths[:1]).memory
    table_growth = _peak(tenths).tables / _peak(tenths[:5]).tables
    print(f"Memory grew {memory_growth - 1:.1%} after the first tenth.")
    print(f"Tables grew {table_growth - 1:.1%} after the first half.")
    return int(memory_growth > MEMORY_SLACK or table_growth > TABLE_SLACK)


def soak(total: int) -> list[Sample]:
    with (
        tempfile.TemporaryDirectory(prefix="waybill-soak-") as folder,
        Database(options={"autovacuum_naptime": 1, "autovacuum_vacuum_cost_delay": 0}) as database,
        Redis() as redis,
        Site(Path(folder), database, {"URL": redis.url}, CHAOS_WITNESS=os.devnull) as site,
    ):
        host = site.add_host(processes=1, env={"CHAOS_JOBS": json.dumps(KEEP)})
        site.wait_for_workers()
        (worker,) = host.workers()  # Were it replaced, asking for its memory would raise.
        flood = site.spawn(
            "producer", [sys.executable, "-m", "chaos.load.producer", "flood", str(total)]
        )
        samples = []
        while flood.is_running:
            ((jobs, tables),) = database.rows(_SIZES)
            samples.append(Sample(jobs, tables, worker.memory_info().rss))
            sleep(0.5)
        if flood.process.returncode:
            raise RuntimeError(Path(folder, "producer.log").read_text())
        return samples


def _peak(parts: Sequence[list[Sample]]) -> Sample:
    return Sample(*map(max, zip(*(one for part in parts for one in part), strict=True)))


if __name__ == "__main__":
    sys.exit(main())
