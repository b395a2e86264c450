"""A flow as an SVG graph. Many jobs that are alike fold into one counted node."""

from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import urlencode

from django.db.models import F
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from jobs.models import Dependency, Job, State
from jobs.ui import layout
from jobs.ui.links import admin_url
from jobs.ui.marks import duration, tone_of
from jobs.ui.status import statuses

MAX_JOBS = 2000
MAX_NODES = 300
# More siblings than this fold. A few failed ones always stay in sight.
FOLD_ABOVE = 5
FAILED_IN_SIGHT = 3

WIDTH, HEIGHT, COLUMN, ROW, MARGIN = 184, 46, 228, 60, 4
_GLYPHS = {"good": "✓", "bad": "✕", "warn": "▲", "busy": "●", "idle": "○", "off": "⊘"}


@dataclass
class Node:
    jobs: list[Job]
    status: str
    part: int
    column: int
    # Something waits for it, and it waits for no other job.
    is_blocking: bool = False
    url: str = ""
    x: int = 0
    y: int = 0

    @property
    def tone(self) -> str:
        return "off" if self.jobs[0].cause_id else tone_of(self.status)

    @property
    def glyph(self) -> str:
        return _GLYPHS[self.tone]

    @property
    def name(self) -> str:
        name = self.jobs[0].handler.rpartition(".")[2]
        return name if len(name) <= 21 else f"{name[:20]}…"

    @property
    def detail(self) -> str:
        job = self.jobs[0]
        status = "not run" if job.cause_id else self.status
        if len(self.jobs) > 1:
            return f"{len(self.jobs):,} jobs · {status}"
        took = job.state == State.SUCCEEDED and job.run_time is not None
        return f"#{job.pk} · {duration(job.run_time) if took else status}"


def flow_graph(flow_id: int | None, *, site: str = "admin") -> SafeString:
    """The graph of a flow's newest jobs, each linked to its page."""
    jobs = _read(flow_id) if flow_id else []
    ids = {job.pk for job in jobs}
    links = Dependency.objects.filter(job_id__in=ids).values_list("after_id", "job_id")
    edges = [edge for edge in links if edge[0] in ids]
    folded = fold(jobs, edges, statuses(jobs))
    nodes = folded[-MAX_NODES:]
    index = {job.pk: number for number, node in enumerate(nodes) for job in node.jobs}
    joined = sorted({(index[a], index[b]) for a, b in edges if a in index and b in index})
    _place(nodes, joined)
    for start, end in ((nodes[a], nodes[b]) for a, b in joined):
        is_held_up = end.status == State.WAITING or end.jobs[0].cause_id
        if is_held_up and start.status not in (State.SUCCEEDED, State.WAITING):
            start.is_blocking = not start.jobs[0].cause_id
    for node in nodes:
        node.url = _url(node, site)
    context = {
        "nodes": nodes,
        "edges": [(_curve(nodes[a], nodes[b]), nodes[a].status) for a, b in joined],
        "width": max((node.x for node in nodes), default=0) + WIDTH + 2 * MARGIN,
        "height": max((node.y for node in nodes), default=0) + HEIGHT + 2 * MARGIN,
        "box": {"width": WIDTH, "height": HEIGHT},
        "is_cut": len(jobs) >= MAX_JOBS or len(folded) > MAX_NODES,
    }
    return SafeString(render_to_string("jobs/ui/graph.html", context))


def fold(jobs: list[Job], edges: layout.Edges, status: dict[int, str]) -> list[Node]:
    """One node per job, or per status where a handler has many jobs in one column."""
    column, part = layout.columns(status, edges), layout.parts(status, edges)
    linked = {job_id for edge in edges for job_id in edge}
    siblings: dict[tuple[int, int, str], list[Job]] = defaultdict(list)
    for job in jobs:
        siblings[part[job.pk] if job.pk in linked else 0, column[job.pk], job.handler].append(job)
    nodes = []
    for (in_part, in_column, _), alike in siblings.items():
        failed = [job.pk for job in alike if job.state == State.FAILED and not job.cause_id]
        heaps: dict[object, list[Job]] = defaultdict(list)
        for job in alike:
            is_alone = len(alike) <= FOLD_ABOVE or job.pk in failed[:FAILED_IN_SIGHT]
            heaps[job.pk if is_alone else (status[job.pk], bool(job.cause_id))].append(job)
        nodes += [Node(heap, status[heap[0].pk], in_part, in_column) for heap in heaps.values()]
    return sorted(nodes, key=lambda node: node.jobs[0].pk)


def _read(flow_id: int) -> list[Job]:
    fields = "handler flow_id state due_at attempts forgiven cause_id run_time"
    # Sorting by an expression keeps the planner on the flow's index, and off the whole table.
    newest = Job.objects.filter(flow_id=flow_id).only(*fields.split()).order_by(0 - F("pk"))
    jobs = list(newest[:MAX_JOBS])
    if len(jobs) == MAX_JOBS:
        jobs += newest.filter(pk__lt=jobs[-1].pk, state=State.FAILED, cause_id=None)[:20]
    return jobs[::-1]


def _place(nodes: list[Node], edges: layout.Edges) -> None:
    """Each connected part gets a band of its own. Jobs without links share a grid above them."""
    top = 0.0
    for part in sorted({node.part for node in nodes}):
        column = {number: node.column for number, node in enumerate(nodes) if node.part == part}
        if not part:
            column = {number: place % 4 for place, number in enumerate(column)}
        rows = layout.rows(column, [edge for edge in edges if edge[0] in column])
        for number, row in rows.items():
            nodes[number].x = MARGIN + COLUMN * column[number]
            nodes[number].y = MARGIN + round(ROW * (top + row))
        top += max(rows.values()) + 1.2


def _curve(start: Node, end: Node) -> str:
    x1, y1, x2, y2 = start.x + WIDTH, start.y + HEIGHT // 2, end.x, end.y + HEIGHT // 2
    bend = x2 - (COLUMN - WIDTH)
    middle = (bend + x2) // 2
    return f"M{x1} {y1}H{bend}C{middle} {y1} {middle} {y2} {x2} {y2}"


def _url(node: Node, site: str) -> str:
    job = node.jobs[0]
    if len(node.jobs) == 1:
        return admin_url("jobs_job_change", job.pk, site=site)
    listing = admin_url("jobs_job_changelist", site=site)
    query = urlencode({"flow": job.flow_id, "handler": job.handler, "status": node.status})
    return listing and f"{listing}?{query}"
