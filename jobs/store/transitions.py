"""Every change to a held job other than plain success: its row, its history and its place."""

from collections.abc import Sequence

import msgspec

from jobs import bell, db
from jobs.run.outcomes import Outcome
from jobs.states import FINAL, State
from jobs.store import outbox, rates, waits

_HOLD = rates.ADD_HOLDS.format(
    rows="""
    SELECT queue, CASE WHEN hold = 'group' THEN "group" ELSE '' END, max(due_at), max(note)
    FROM job WHERE hold IS NOT NULL GROUP BY 1, 2 ORDER BY 1, 2"""
)

# The columns of `outcome` are the fields of `Outcome`, which says what each means.
_WRITE = f"""
WITH outcome AS (
    SELECT * FROM json_to_recordset(%(outcomes)s) AS _(
        job_id bigint, state text, event text, error text, error_type text, location text,
        traceback text, note text, result text, did_nothing bool, delay float8, confirm_in float8,
        spends_attempt bool, has_run bool, was_cut_short bool, crashed bool, cause_id bigint,
        hold text, seconds float8, by text
    )
), job AS (
    UPDATE jobs_job job SET
        state = outcome.state,
        finished_at = CASE WHEN outcome.state IN ('succeeded', 'failed', 'cancelled')
                           THEN statement_timestamp() END,
        due_at = coalesce(statement_timestamp() + make_interval(secs => delay), due_at),
        confirm_by = statement_timestamp() + make_interval(secs => confirm_in),
        attempts = attempts + spends_attempt::int,
        crashes = CASE WHEN crashed THEN crashes + 1 WHEN crashed IS NULL THEN crashes ELSE 0 END,
        has_run = job.has_run OR outcome.has_run,
        was_cut_short = coalesce(outcome.was_cut_short, job.was_cut_short),
        result = CASE WHEN outcome.result IS NULL THEN job.result
                      ELSE nullif(outcome.result::jsonb, 'null') END,
        did_nothing = outcome.did_nothing,
        error = coalesce(outcome.error, job.error),
        note = outcome.note,
        cause_id = outcome.cause_id,
        run_time = coalesce(make_interval(secs => seconds), run_time),
        worker = CASE WHEN seconds IS NULL THEN worker ELSE %(by)s END
    FROM outcome WHERE id = job_id
    RETURNING id, queue, "group", handler, priority, job.state, crashes, due_at, job.note, hold,
              event, outcome.error, error_type, location, traceback, seconds, by,
              attempts + (event IN ('lost', 'interrupted') AND NOT spends_attempt)::int AS number
), history AS (
    INSERT INTO jobs_attempt (job_id, handler, number, event, run_time, by, error, error_type,
                              location, traceback, is_open)
    SELECT id, handler, number, event, make_interval(secs => seconds), coalesce(by, %(by)s),
           coalesce(error, ''), error_type, location, traceback, state = 'failed'
    FROM job WHERE event IS NOT NULL
), held AS ({_HOLD}) {outbox.ADD} RETURNING queue
"""


def write(outcomes: Sequence[Outcome], by: str = "") -> bool:
    """Apply outcomes to jobs that the caller holds. True if a waiting job now needs `advance`."""
    if not outcomes:
        return False
    queued = db.query(_WRITE, outcomes=msgspec.json.encode(outcomes).decode(), by=by)
    bell.ring_on_commit({queue for (queue,) in queued})
    ended = [one for one in outcomes if one.state in FINAL]
    badly = [one.job_id for one in ended if one.state != State.SUCCEEDED]
    return waits.notice_ends([one.job_id for one in ended], badly)
