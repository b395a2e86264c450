"""Log records that know their job, and the lines that are kept with it."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import cache, wraps
from types import MappingProxyType
from typing import Any

from jobs.redaction import scrub
from jobs.run.job import MAX_LINE, running

_fields: ContextVar[Mapping[str, object]] = ContextVar("fields", default=MappingProxyType({}))
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}
# The engine's and tasks' own lines repeat the job's history, and HTTP clients log whole URLs.
_NOT_KEPT = ("jobs.", "django.tasks.", "django_tasks.", "httpx.", "httpcore.", "urllib3.")


@contextmanager
def log_context(**fields: object) -> Iterator[None]:
    """Add fields to every record that is logged inside the block."""
    tag_records()
    token = _fields.set({**_fields.get(), **fields})
    try:
        yield
    finally:
        _fields.reset(token)


@cache
def tag_records() -> None:
    """Give every record of this process `job_id` and `flow_id`, which are None outside a job."""
    make_record = logging.Logger.makeRecord

    # A record factory would not do: logging refuses an `extra` that a factory has already set,
    # and hosts do log with extra={"job_id": ...}.
    @wraps(make_record)
    def make_tagged_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        job = running.get()
        ids = {"job_id": job and job.id, "flow_id": job and job.flow_id}
        for name, value in {**ids, **_fields.get()}.items():
            vars(record).setdefault(name, value)
        if job and record.levelno >= logging.INFO and not f"{record.name}.".startswith(_NOT_KEPT):
            job.log(_text(record), level=record.levelname)
        return record

    logging.Logger.makeRecord = make_tagged_record  # type: ignore[method-assign]


class JsonFormatter(logging.Formatter):
    """One JSON object per record, with its extra fields."""

    def format(self, record: logging.LogRecord) -> str:
        extra = {k: v for k, v in vars(record).items() if k not in _STANDARD and v is not None}
        own = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            own["traceback"] = self.formatException(record.exc_info)
        # Django's records carry the request, whose text is its whole address, query included.
        return json.dumps(own | extra | own, default=lambda value: scrub(str(value), MAX_LINE))


def _text(record: logging.LogRecord) -> str:
    try:
        return logging.Formatter().format(record)
    except Exception:  # A badly formed log call must not fail the job.
        return str(record.msg)
