"""Where the nodes of a graph without cycles go: columns from left to right, and rows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from graphlib import TopologicalSorter
from statistics import fmean

Edges = Collection[tuple[int, int]]


def columns(nodes: Iterable[int], edges: Edges) -> dict[int, int]:
    """A node's column is its longest path from a start. A start sits just before its first use."""
    before, after = _neighbours(edges)
    column: dict[int, int] = {}
    for node in TopologicalSorter({node: before[node] for node in nodes}).static_order():
        column[node] = max((column[other] + 1 for other in before[node]), default=0)
    for node in column:
        if after[node] and not before[node]:
            column[node] = min(column[other] for other in after[node]) - 1
    return column


def parts(nodes: Iterable[int], edges: Edges) -> dict[int, int]:
    """For each node, the lowest node that it is connected to in any direction."""
    before, after = _neighbours(edges)
    part: dict[int, int] = {}
    for first in sorted(nodes):
        reached = [first]
        while reached:
            node = reached.pop()
            if node not in part:
                part[node] = first
                reached += [*before[node], *after[node]]
    return part


def rows(column: Mapping[int, int], edges: Edges) -> dict[int, float]:
    """Rows from 0, near those of each node's neighbours and at least 1 apart within a column."""
    before, after = _neighbours(edges)
    stacks: dict[int, list[int]] = defaultdict(list)
    for node in sorted(column):
        stacks[column[node]].append(node)
    row = {node: float(index) for stack in stacks.values() for index, node in enumerate(stack)}
    rightwards = sorted(stacks)
    for order, near in [(rightwards, before), (rightwards[::-1], after), (rightwards, before)]:
        for stack in map(stacks.__getitem__, order):
            wish = {n: fmean(row[other] for other in near[n] or [n]) for n in stack}
            stack.sort(key=wish.__getitem__)
            row.update(zip(stack, _spread([wish[node] for node in stack]), strict=True))
    top = min(row.values(), default=0)
    return {node: value - top for node, value in row.items()}


def _spread(wishes: list[float]) -> list[float]:
    """The nearest values that are 1 apart. Those that collide are centred on their mean wish."""
    runs: list[list[float]] = []
    for index, wish in enumerate(wishes):
        runs.append([wish - index])
        while len(runs) > 1 and fmean(runs[-2]) > fmean(runs[-1]):
            runs[-2:] = [runs[-2] + runs[-1]]
    starts = [start for run in runs for start in [fmean(run)] * len(run)]
    return [start + index for index, start in enumerate(starts)]


def _neighbours(edges: Edges) -> tuple[dict[int, list[int]], dict[int, list[int]]]:
    before, after = defaultdict(list), defaultdict(list)
    for start, end in edges:
        before[end].append(start)
        after[start].append(end)
    return before, after
