"""Write a run as Markdown tables, a JSON file and a chart."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from .chart import chart
from .results import Results, Spread


def write(results: Results, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    document = msgspec.to_builtins(results) | {"ratios": list(results.ratios())}
    (folder / "results.json").write_bytes(msgspec.json.format(msgspec.json.encode(document)))
    (folder / "results.md").write_text(markdown(results))
    (folder / "chart.svg").write_text(chart(results))


def markdown(results: Results) -> str:
    figures = [(s.work, s.system, *cells(Spread.of(s.values)), s.unit) for s in results.series]
    ratios = [
        (r.work, r.against, *cells(r.times), target(r.must), target(r.aim), r.verdict)
        for r in results.ratios()
    ]
    sections = [
        table(("Work", "System", "Median", "Range", "Unit"), figures),
        table(("Work", "Against", "Times better", "Range", "Must", "Aim", ""), ratios),
        "; ".join(f"{name} {version}" for name, version in results.versions.items()),
        *(f"Failed: {failure}" for failure in results.failures),
    ]
    return "\n\n".join(sections) + "\n"


def cells(spread: Spread) -> tuple[str, str]:
    return number(spread.median), f"{number(spread.low)} to {number(spread.high)}"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def target(value: float | None) -> str:
    return "" if value is None else f"{value:.2g}"


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
