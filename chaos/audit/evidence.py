"""What the checks read. It comes by plain SQL, through none of the engine's code."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from chaos.rig.site import Site
from chaos.witness import Run, Testimony, Ticket

_JOBS = """
SELECT id, handler, queue, "group", state, attempts, arguments, result, error
FROM jobs_job WHERE arguments ? 'order' ORDER BY id
"""


class Job(NamedTuple):
    id: int
    handler: str
    queue: str
    group: str
    state: str
    attempts: int
    arguments: dict[str, Any]
    result: Any
    error: str

    @property
    def ticket(self) -> Ticket:
        return self.arguments["order"], self.arguments["n"]

    def __str__(self) -> str:
        return f"Job {self.id} ({self.handler} in {self.queue})"


@dataclass(frozen=True)
class Evidence:
    site: Site
    testimony: Testimony
    jobs: dict[int, Job]
    # The size of each committed order.
    orders: dict[int, int]

    @classmethod
    def gather(cls, site: Site) -> Self:
        jobs = {row[0]: Job(*row) for row in site.database.rows(_JOBS)}
        orders = dict(site.database.rows("SELECT id, size FROM load_order"))
        return cls(site, Testimony.read(site.witness), jobs, orders)

    def rows(self, sql: str) -> list[Any]:
        return self.site.database.rows(sql)

    def runs(self, job: Job) -> list[Run]:
        return self.testimony.runs.get(job.ticket, [])

    def accepted(self, job: Job) -> Run | None:
        """The complete run whose result the job holds."""
        name = job.result[0] if isinstance(job.result, list) else job.result
        return next((run for run in self.runs(job) if run.name == name and run.is_complete), None)
