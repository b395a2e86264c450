from itertools import combinations

from django.utils import translation
from hypothesis import given
from hypothesis import strategies as st

import jobs
from jobs import ui
from jobs.testing import run_jobs
from jobs.ui import graph, layout

NODES = range(12)


@given(st.sets(st.sampled_from(list(combinations(NODES, 2))), max_size=25))
def test_edges_point_right_and_nodes_never_overlap(edges):
    column = layout.columns(NODES, edges)
    row = layout.rows(column, edges)

    assert all(column[start] < column[end] for start, end in edges)
    assert min(row.values()) == min(column.values()) == 0
    for a, b in combinations(NODES, 2):
        assert column[a] != column[b] or abs(row[a] - row[b]) > 0.999


def test_a_parent_sits_midway_between_its_children():
    edges = [(0, 3), (1, 3), (2, 3)]

    assert layout.rows(layout.columns(range(4), edges), edges) == {0: 0, 1: 1, 2: 2, 3: 1}


def a_fan(till):
    with jobs.flow("fan") as flow:
        children = till.charge.enqueue_many({"fault": "No." * (n == 7)} for n in range(200))
        till.charge.using(after=children).enqueue()
    run_jobs("default")
    return flow.pk, children[7]


def test_a_fan_folds_and_its_failure_stays_in_sight(till, django_assert_max_num_queries):
    flow_id, failed = a_fan(till)

    with translation.override("de"), django_assert_max_num_queries(3):
        svg = ui.flow_graph(flow_id)

    assert svg.count('class="jobs-node') == 3
    assert "199 jobs · succeeded" in svg
    assert f'href="/admin/jobs/job/{failed}/" class="jobs-node jobs-bad jobs-blocking"' in svg
    assert "not run" in svg


def test_a_flow_too_large_to_read_says_so_and_keeps_its_failure(till, monkeypatch):
    monkeypatch.setattr(graph, "MAX_JOBS", 20)
    flow_id, failed = a_fan(till)

    svg = ui.flow_graph(flow_id)

    assert "too large to draw whole" in svg
    assert f"#{failed} · failed" in svg
