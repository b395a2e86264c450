"""Checks of how jobs ended. Each yields a sentence for every violation."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from chaos.audit.evidence import Evidence
from chaos.load import terms
from chaos.witness import Ticket

# A job is charged for a crash only when it runs alone, as it does after this many.
CRASHES_BEFORE_SOLO = 2


def committed_jobs_finished(evidence: Evidence) -> Iterator[str]:
    for order in evidence.testimony.receipts.keys() - evidence.orders:
        yield f"Order {order} was acknowledged, and is gone."
    found = Counter(job.ticket for job in evidence.jobs.values())
    for order, size in evidence.orders.items():
        for n in range(size):
            if found[order, n] != 1:
                yield f"Order {order} has {found[order, n]} jobs numbered {n}."
    for job in evidence.jobs.values():
        if job.state != ("failed" if job.handler in terms.MUST_FAIL else "succeeded"):
            yield f"{job} is {job.state}. {job.error}"


def no_rolled_back_job_ran(evidence: Evidence) -> Iterator[str]:
    for order in evidence.testimony.rolled_back & evidence.orders.keys():
        yield f"Order {order} was rolled back, and exists."
    for order, n in evidence.testimony.runs:
        if n >= evidence.orders.get(order, 0):
            yield f"Job {n} of order {order} ran, and was never committed."
    for job in evidence.jobs.values():
        if job.ticket[0] not in evidence.orders:
            yield f"{job} exists without its order."


def done_means_done(evidence: Evidence) -> Iterator[str]:
    for job in evidence.jobs.values():
        if job.state == "succeeded" and not evidence.accepted(job):
            yield f"{job} holds {job.result!r}, which no complete run of it returned."


def atomic_effects_exist_once(evidence: Evidence) -> Iterator[str]:
    effects: dict[Ticket, list[str]] = defaultdict(list)
    for order, n, run in evidence.rows('SELECT "order", n, run FROM load_effect'):
        effects[order, n].append(run)
    credits_: Counter[int] = Counter()
    for job in evidence.jobs.values():
        if job.handler in terms.ATOMIC and job.state == "succeeded":
            credits_[job.arguments.get("account", -1)] += 1
            if (found := effects.pop(job.ticket, [])) != [job.result]:
                yield f"{job} succeeded in the run {job.result}, with the effects {found}."
    for order, n in effects:
        yield f"Job {n} of order {order} has an effect, and did not succeed."
    for account, balance in evidence.rows("SELECT id, balance FROM load_account"):
        if balance != credits_[account]:
            yield f"Account {account} stands at {balance} after {credits_[account]} credits."


def no_job_ended_twice(evidence: Evidence) -> Iterator[str]:
    for job_id, was, became in evidence.rows("TABLE chaos_rewrite"):
        yield f"Job {job_id} had {was}, and was then written as {became}."


def no_bystander_was_charged(evidence: Evidence) -> Iterator[str]:
    """An attempt is spent by success, by the handler's own error, or by a crash when alone."""
    history = {
        job_id: (errors, crashes)
        for job_id, errors, crashes in evidence.rows(
            "SELECT job_id, count(*) FILTER (WHERE event = 'error'),"
            " count(*) FILTER (WHERE event = 'lost') FROM jobs_attempt GROUP BY 1"
        )
    }
    for job in evidence.jobs.values():
        errors, crashes = history.get(job.id, (0, 0))
        most = 1 + errors + max(crashes - CRASHES_BEFORE_SOLO, 0)
        least = 2 if job.handler in terms.FAIL_ONCE else 1
        if job.state == "succeeded" and not least <= job.attempts <= most:
            yield f"{job} spent {job.attempts} attempts on {errors} errors and {crashes} crashes."
    for job_id, error in evidence.rows(_ERRORS_OF_OTHERS):
        yield f"Job {job_id} was charged with an error that was not its own: {error}"


# Besides failing on purpose, any handler can run out of memory, and some can lose the database.
_ERRORS_OF_OTHERS = """
SELECT job_id, error FROM jobs_attempt
WHERE handler NOT LIKE '%.%' AND handler <> 'overrun' AND event IN ('error', 'timeout')
  AND error NOT LIKE '%on purpose%' AND error_type <> 'builtins.MemoryError'
  AND NOT (handler IN ('credit', 'spoiled', 'fan', 'join') AND error_type LIKE 'django.db.%')
"""


def keys_were_used_once(evidence: Evidence) -> Iterator[str]:
    used = Counter(job.arguments["key"] for job in evidence.jobs.values() if job.handler == "keyed")
    yield from (f"The key {key} has {count} jobs." for key, count in used.items() if count > 1)
