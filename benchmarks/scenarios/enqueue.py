"""How fast one process enqueues, with durable commits and no worker running."""

from ..peers import catalogue as peers
from ..scenario import Bench, scenario
from ..systems import side_by_side
from ..workers import execute

ONE_BY_ONE = "Enqueue one at a time"
AT_ONCE = "Enqueue 100,000 at once"
TURNS = 10

TABLES = {
    "Waybill": "jobs_job",
    peers.PROCRASTINATE.name: "procrastinate_jobs",
    peers.PGQUEUER.name: "pgqueuer",
    peers.GRAPHILE.name: "graphile_worker._private_jobs",
}


@scenario("enqueue", only_jobs=True)
def enqueue(bench: Bench) -> None:
    few, many = bench.size(150), bench.size(100_000)
    with side_by_side(bench, [peers.PROCRASTINATE, peers.PGQUEUER, peers.GRAPHILE]) as systems:
        stored = dict.fromkeys(systems, few + len(bench.repeats) * TURNS * few)
        for system in systems:
            system.producer.time_one_by_one("empty", few)
        for _ in bench.repeats:
            seconds = dict.fromkeys(systems, 0.0)
            for system in systems * TURNS:
                seconds[system] += system.producer.time_one_by_one("empty", few)
            for system in systems:
                system.record(ONE_BY_ONE, TURNS * few / seconds[system], "jobs/s")
        for system in systems * len(bench.repeats):
            if system.name != peers.PROCRASTINATE.name:
                system.record(AT_ONCE, many / system.producer.time_many("empty", many), "jobs/s")
                stored[system] += many
    for system, count in stored.items():
        if (found := execute(f"SELECT FROM {TABLES[system.name]}")) != count:
            raise RuntimeError(f"{system.name} enqueued {count} jobs, but {found} are stored.")
    bench.compare(ONE_BY_ONE, peers.PROCRASTINATE.name, must=1, aim=2)
    bench.compare(ONE_BY_ONE, peers.PGQUEUER.name)
    bench.compare(ONE_BY_ONE, peers.GRAPHILE.name)
    bench.compare(AT_ONCE, peers.PGQUEUER.name, must=2, aim=3)
    bench.compare(AT_ONCE, peers.GRAPHILE.name)
