"""The look that every app's admin pages share. docs/admin.md shows how to build a page on it."""

from jobs.ui.charts import sparkline
from jobs.ui.graph import flow_graph
from jobs.ui.links import Link, admin_url, flow_link, job_link, link_back
from jobs.ui.marks import ago, badge, duration, json_block
from jobs.ui.pages import PageMixin, ReadOnlyMixin

__all__ = [
    "Link",
    "PageMixin",
    "ReadOnlyMixin",
    "admin_url",
    "ago",
    "badge",
    "duration",
    "flow_graph",
    "flow_link",
    "job_link",
    "json_block",
    "link_back",
    "sparkline",
]
