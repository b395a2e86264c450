"""OpenTelemetry, when `JOBS["TRACING"]` is on: a job's runs join the trace that enqueued it."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from jobs import conf
from jobs.errors import RetryLater
from jobs.redaction import scrub

if TYPE_CHECKING:
    from jobs.run.job import RunningJob

# The W3C headers that a job stores. Baggage is left behind, because it may hold anything.
_HEADERS = ("traceparent", "tracestate")


def current_trace() -> str:
    """What a new job stores of the trace that is active, if any."""
    if not conf.setting("TRACING"):
        return ""
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    headers: dict[str, str] = {}
    TraceContextTextMapPropagator().inject(headers)
    return " ".join(headers[name] for name in _HEADERS if name in headers)


@contextmanager
def span(job: "RunningJob") -> Iterator[None]:
    """The hook that makes one span of each run. Jobs enqueued inside become its children."""
    from opentelemetry import trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    headers = dict(zip(_HEADERS, (job.trace or "").split(" ", 1), strict=False))
    attributes: dict[str, str | int | float] = {
        "messaging.system": "waybill",
        "messaging.operation.type": "process",
        "messaging.message.id": str(job.id),
        "waybill.handler": job.handler,
        "waybill.attempt": job.attempt,
        "waybill.wait_seconds": job.waited,
    }
    if job.flow_id:
        attributes["waybill.flow_id"] = job.flow_id
    with trace.get_tracer("waybill").start_as_current_span(
        job.handler,
        TraceContextTextMapPropagator().extract(headers),
        trace.SpanKind.CONSUMER,
        attributes,
        record_exception=False,  # The library would copy the error without scrubbing it.
        set_status_on_exception=False,
    ) as current:
        try:
            yield
        except RetryLater:
            current.add_event("retry later")
            raise
        except BaseException as error:
            current.set_status(trace.StatusCode.ERROR, type(error).__name__)
            current.add_event("exception", _described(error))
            raise


def _described(error: BaseException) -> dict[str, str]:
    return {
        "exception.type": type(error).__qualname__,
        "exception.message": scrub("".join(traceback.format_exception_only(error)).strip(), 2000),
        "exception.stacktrace": scrub("".join(traceback.format_exception(error)), 20_000),
    }
