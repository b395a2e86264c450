"""How fast one process enqueues, with durable commits and no worker running."""

from ..peers import catalogue as peers
from ..scenario import Bench, scenario
from ..systems import System, for_each
from ..workers import execute

ONE_BY_ONE = "Enqueue one at a time"
AT_ONCE = "Enqueue 100,000 at once"

TABLES = {
    "Waybill": "jobs_job",
    peers.PROCRASTINATE.name: "procrastinate_jobs",
    peers.PGQUEUER.name: "pgqueuer",
    peers.GRAPHILE.name: "graphile_worker._private_jobs",
}


@scenario("enqueue", only_jobs=True)
def enqueue(bench: Bench) -> None:
    few, many = bench.size(1_500), bench.size(100_000)

    def run(system: System) -> None:
        system.producer.time_one_by_one("empty", stored := 20)
        for _ in bench.repeats:
            system.record(ONE_BY_ONE, few / system.producer.time_one_by_one("empty", few), "jobs/s")
            stored += few
        for _ in () if system.name == peers.PROCRASTINATE.name else bench.repeats:
            system.record(AT_ONCE, many / system.producer.time_many("empty", many), "jobs/s")
            stored += many
        if (found := execute(f"SELECT FROM {TABLES[system.name]}")) != stored:
            raise RuntimeError(f"{stored} jobs were enqueued, but {found} are stored.")

    for_each(bench, [peers.PROCRASTINATE, peers.PGQUEUER, peers.GRAPHILE], run)
    bench.compare(ONE_BY_ONE, peers.PROCRASTINATE.name, must=1, aim=2)
    bench.compare(ONE_BY_ONE, peers.PGQUEUER.name)
    bench.compare(ONE_BY_ONE, peers.GRAPHILE.name)
    bench.compare(AT_ONCE, peers.PGQUEUER.name, must=2, aim=3)
    bench.compare(AT_ONCE, peers.GRAPHILE.name)
