"""Named rate limits on requests, shared by all workers."""

from jobs import db
from jobs.store.leases import LIVE_STARTS
from jobs.values import Rate, label

# A request leaves a little after its permit is stamped, so permits count for a little longer.
MARGIN = 0.02

_LIVE = LIVE_STARTS.format(scope="%(scope)s", group="''")
_TAKE = f"""
SELECT pg_advisory_xact_lock(hashtextextended(%(scope)s, 0));
WITH used AS (
    SELECT coalesce(sum(count), 0) AS count, min(expires_at) AS frees_at FROM {_LIVE}
), taken AS (
    INSERT INTO jobs_start (scope, "group", count, expires_at)
    SELECT %(scope)s, '', 1, clock_timestamp() + make_interval(secs => %(period)s)
    FROM used WHERE count < %(count)s
)
SELECT CASE WHEN count < %(count)s THEN 0
            ELSE greatest(date_part('epoch', frees_at - clock_timestamp()), 0.001) END
FROM used
"""


def take(name: str, rate: Rate) -> float:
    """Take a permit and return 0, or return the seconds until one may be free."""
    scope = f"@{label(name, 'name of the limit')}"
    return float(
        db.query_at_once(_TAKE, scope=scope, count=rate.count, period=rate.period + MARGIN)[0][0]
    )
