"""The rows behind rates and holds, which queues and named limits on requests share."""

from jobs import db

# Written as a row comparison, which only the index by group can serve. Statistics always say that
# every start has expired, so the planner would rather walk all live ones for each group.
LIVE_STARTS = """
jobs_start WHERE scope = {scope} AND "group" = {group}
    AND (scope, "group", expires_at) > ({scope}, {group}, statement_timestamp())
"""

# Of two holds on one scope and group, the later end stands.
ADD_HOLDS = """
INSERT INTO jobs_hold (queue, "group", expires_at, reason) {rows}
ON CONFLICT (queue, "group") DO UPDATE
SET expires_at = greatest(jobs_hold.expires_at, excluded.expires_at), reason = excluded.reason
"""

_COUNT_STARTS = """
INSERT INTO jobs_start (scope, "group", count, expires_at)
SELECT %(scope)s, "group", count, statement_timestamp() + make_interval(secs => %(period)s)
FROM unnest(%(groups)s::text[], %(counts)s::int[]) AS started("group", count)
"""


def count_starts(scope: str, by_group: dict[str, int], period: float) -> None:
    """Make these starts count against their rate for `period` seconds from now."""
    if any(by_group.values()):
        counts = db.numbers(by_group.values())
        db.query(_COUNT_STARTS, scope=scope, groups=list(by_group), counts=counts, period=period)
