import json
import logging

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import jobs
from jobs.logs import JsonFormatter
from jobs.run import hooks
from jobs.testing import run_jobs


@pytest.fixture
def spans(db, settings, monkeypatch):
    settings.JOBS = {"TRACING": True}
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    yield exporter.get_finished_spans
    hooks.around.clear()


def request():
    return trace.get_tracer("web").start_as_current_span("request")


def test_one_trace_runs_from_the_request_through_the_whole_flow(spans):
    grandchild = jobs.handler(name="grandchild")(lambda: None)
    parent = jobs.handler(name="parent", atomic=True)(lambda: None)

    @jobs.handler(name="child")
    def child():
        grandchild.enqueue()

    with request(), jobs.flow("order") as flow:
        parent.using(after=child.enqueue()).enqueue()
    run_jobs("default")

    names = {span.context.span_id: span.name for span in spans()}
    assert {span.name: span.parent and names[span.parent.span_id] for span in spans()} == {
        "request": None,
        "child": "request",
        "parent": "request",
        "grandchild": "child",
    }
    assert len({span.context.trace_id for span in spans()}) == 1
    assert {span.attributes["waybill.flow_id"] for span in spans()[1:]} == {flow.pk}


def test_each_attempt_is_a_span_and_its_error_is_scrubbed(spans):
    address = "https://a.example/?token=" + "hunter2"

    @jobs.handler(name="call")
    def fetch():
        if jobs.current().attempt == 1:
            raise OSError(address)

    fetch.enqueue()
    run_jobs("default")

    failed, succeeded = spans()
    assert (failed.status.is_ok, succeeded.status.is_ok) == (False, True)
    assert "token=***" in failed.events[0].attributes["exception.message"]
    assert "hunter2" not in failed.to_json()


def test_switched_off_nothing_is_stored_and_no_hook_runs(spans, settings, till):
    settings.JOBS = {}

    with request():
        job = till.charge.enqueue()
    run_jobs("default")
    hooks.load()  # As a worker does. `run_jobs` adds a hook of its own.

    assert (job.trace, hooks.around, len(spans())) == ("", [], 1)


def test_an_exception_reaches_logging_with_its_traceback_and_ids(till, caplog):
    (job_id,) = till.fail(1)

    (record,) = [record for record in caplog.records if record.levelno == logging.ERROR]
    line = json.loads(JsonFormatter().format(record))
    assert line["job_id"] == job_id
    assert "raise ValueError(fault)" in line["traceback"]
