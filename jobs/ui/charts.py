"""Charts as SVG. Sizes are attributes and colours are classes, as a strict CSP demands."""

from collections.abc import Sequence

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString


def sparkline(values: Sequence[float], bad: Sequence[float] = (), label: str = "") -> SafeString:
    """A bar for each value, oldest first, with the matching one of `bad` on top of it in red."""
    pairs = list(zip(values, bad or [0] * len(values), strict=True))
    peak = max((fine + wrong for fine, wrong in pairs), default=0) or 1
    bars = []
    for x, pair in enumerate(pairs):
        y = 23.0
        for tone, value in zip(("busy", "bad"), pair, strict=True):
            if value:
                height = max(21 * value / peak, 1.5)
                y -= height
                bars.append((tone, 4 * x, f"{y:.1f}", f"{height:.1f}"))
    return format_html(
        '<svg class="jobs-spark" viewBox="0 0 {} 24" preserveAspectRatio="none" role="img">'
        '<title>{}</title><rect class="jobs-base" y="23" width="100%" height="1"/>{}</svg>',
        4 * len(pairs) or 1,
        label or "Trend",
        format_html_join("", '<rect class="jobs-{}" x="{}" y="{}" width="3" height="{}"/>', bars),
    )
