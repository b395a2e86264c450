"""A job as a line in a table."""

import json
from dataclasses import dataclass

from jobs.models import Job
from jobs.redaction import mask_arguments
from jobs.ui.status import statuses

PREVIEW = 90


@dataclass(frozen=True)
class Row:
    job: Job
    status: str

    @property
    def preview(self) -> str:
        arguments = mask_arguments(self.job.arguments).items()
        pairs = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments)
        text = ", ".join(pairs)
        return text if len(text) <= PREVIEW else f"{text[:PREVIEW]}…"


def listed(jobs: list[Job]) -> list[Row]:
    status = statuses(jobs)
    return [Row(job, status[job.pk]) for job in jobs]
