"""Named limits on requests, shared by all workers: a rate, and a hold that a 429 puts on it."""

from jobs import db
from jobs.store.rates import ADD_HOLDS, LIVE_STARTS
from jobs.values import Rate, label

# A request leaves a little after its permit is stamped, so permits count for a little longer.
MARGIN = 0.02

_LIVE = LIVE_STARTS.format(scope="%(scope)s", group="''")
_TAKE = f"""
SELECT pg_advisory_xact_lock(hashtextextended(%(scope)s, 0));
WITH closed AS (
    SELECT greatest(
        (SELECT min(expires_at) FROM {_LIVE} HAVING sum(count) >= %(count)s),
        (SELECT expires_at FROM jobs_hold
         WHERE queue = %(scope)s AND "group" = '' AND expires_at > clock_timestamp())
    ) AS opens_at
), taken AS (
    INSERT INTO jobs_start (scope, "group", count, expires_at)
    SELECT %(scope)s, '', 1, clock_timestamp() + make_interval(secs => %(period)s)
    FROM closed WHERE opens_at IS NULL
)
SELECT CASE WHEN opens_at IS NULL THEN 0
            ELSE greatest(date_part('epoch', opens_at - clock_timestamp()), 0.001) END
FROM closed
"""

_HOLD = ADD_HOLDS.format(
    rows="VALUES (%(scope)s, '', clock_timestamp() + make_interval(secs => %(seconds)s), '')"
)


def take(name: str, rate: Rate) -> float:
    """Take a permit and return 0, or return the seconds until one may be free."""
    period = rate.period + MARGIN
    ((wait,),) = db.query_at_once(_TAKE, scope=_scope(name), count=rate.count, period=period)
    return float(wait)


def hold(name: str, seconds: float) -> None:
    """Give nobody a permit for that long. A longer hold stands."""
    db.query_at_once(_HOLD, scope=_scope(name), seconds=seconds)


def _scope(name: str) -> str:
    return f"@{label(name, 'name of the limit')}"
