"""The statements and cursors that the engine keeps on a connection."""

import gc
import tracemalloc

import pytest
from django.db import DataError, OperationalError, connection

from jobs import db, upkeep
from jobs.models import Job
from tests.jobs.shop import handlers as shop

DIVIDE = "SELECT 6 / %(by)s::int"


def test_a_statement_works_again_after_its_error(transactional_db):
    with pytest.raises(DataError):
        db.hot_query(DIVIDE, by=0)

    assert db.hot_query(DIVIDE, by=2) == [(3,)]


def test_a_statement_works_again_after_a_reconnection(transactional_db):
    db.hot_query(DIVIDE, by=1)
    upkeep.sever(db.connection())
    with pytest.raises(OperationalError):
        db.hot_query(DIVIDE, by=1)

    upkeep.check_connections()

    assert db.hot_query(DIVIDE, by=2) == [(3,)]


@pytest.mark.django_db
def test_an_execute_wrapper_may_itself_enqueue():
    reports = ["slow query"]

    def report(execute, sql, *rest):
        execute(sql, *rest)
        if "INSERT INTO jobs_job" in sql and reports:
            shop.nap.enqueue(name=reports.pop())

    with connection.execute_wrapper(report):
        job = shop.nap.enqueue(name="mine")

    assert Job.objects.get(pk=job.pk).arguments == {"name": "mine"}


@pytest.mark.django_db
def test_a_connection_does_not_keep_the_arguments_that_it_sent():
    tracemalloc.start()
    shop.nap.enqueue_many([{"name": "x" * 500_000}] * 10)
    gc.collect()
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert kept < 2_500_000


@pytest.mark.django_db
@pytest.mark.parametrize("texts", [[], ["a", "NULL", "", 'b "c", {d}\\', "é\n"]])
def test_an_array_literal_keeps_its_texts(texts):
    assert db.query("SELECT %(texts)s::text[]", texts=db.texts(texts)) == [(texts,)]
