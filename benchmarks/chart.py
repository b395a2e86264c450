"""A bar chart, in SVG, of each rate that Waybill and a peer were both measured on."""

from html import escape

from .results import WAYBILL, Results, Series, Spread

WIDTH, LABELS, BARS, ROW = 790, 220, 480, 22

STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title { font-weight: 600; font-size: 14px }
.paper { fill: #fff } .peer { fill: #b4bcc6 } .ours { fill: #1a7f64 } line { stroke: #1f2328 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } line { stroke: #e6edf3 }
  .paper { fill: #0d1117 } .peer { fill: #4d5763 } .ours { fill: #2fb893 }
}
"""


def chart(results: Results) -> str:
    panels: dict[str, list[Series]] = {}
    for series in results.series:
        if series.is_rate:
            panels.setdefault(series.work, []).append(series)
    shapes, y = [], 0
    for work, panel in panels.items():
        if len(panel) < 2:
            continue
        y += ROW + 8
        title = escape(f"{work} ({panel[0].unit})")
        shapes.append(f'<text class="title" x="12" y="{y}">{title}</text>')
        scale = BARS / max(max(series.values) for series in panel)
        for series in sorted(panel, key=lambda series: -Spread.of(series.values).median):
            y += ROW
            shapes.append(bar(series, y, scale))
        y += 8
    y += ROW + 8
    shapes.append(f'<text x="12" y="{y}">Bars are medians; lines span the repeats.</text>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {y + 14}">'
        f"<title>Waybill beside other job systems</title><style>{STYLE}</style>"
        '<rect class="paper" width="100%" height="100%"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )


def bar(series: Series, y: int, scale: float) -> str:
    spread = Spread.of(series.values)
    low, high = LABELS + spread.low * scale, LABELS + spread.high * scale
    kind = "ours" if series.system == WAYBILL else "peer"
    return (
        f'<text x="{LABELS - 8}" y="{y}" text-anchor="end">{escape(series.system)}</text>'
        f'<rect class="{kind}" x="{LABELS}" y="{y - 12}" height="15"'
        f' width="{spread.median * scale:.1f}"/>'
        f'<line x1="{low:.1f}" x2="{high:.1f}" y1="{y - 4.5}" y2="{y - 4.5}"/>'
        f'<text x="{high + 6:.1f}" y="{y}">{spread.median:,.0f}</text>'
    )
