"""Checks that queries stay quick however many finished jobs are stored."""

import contextlib

from django.db import connection
from django.test.utils import CaptureQueriesContext


@contextlib.contextmanager
def no_scan_of_jobs():
    """Fails if the block reads the jobs table in a way that no index serves."""
    with CaptureQueriesContext(connection) as queries:
        yield
    reads = {each["sql"] for each in queries if each["sql"].startswith("SELECT")}
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off")
        for sql in filter(lambda sql: '"jobs_job"' in sql, reads):
            cursor.execute(f"EXPLAIN (FORMAT JSON) {sql}")
            assert not _scans(cursor.fetchone()[0][0]["Plan"]), sql


def _scans(node):
    is_whole = "Filter" in node and not {"Index Cond", "Recheck Cond"} & node.keys()
    is_partial = node.get("Index Name", "jobs_job_pkey") != "jobs_job_pkey"
    if node.get("Relation Name") == "jobs_job" and is_whole and not is_partial:
        return True
    return any(map(_scans, node.get("Plans", [])))
