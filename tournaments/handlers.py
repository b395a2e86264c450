"""A tournament's jobs. Each reads the rows first, so each is safe to run twice.

A worker that only judges never loads NumPy: the modules that need it are imported by the jobs
that close a round.
"""

import jobs
from tournaments import conf
from tournaments.play import asking, instant

_settings = conf.current()

jobs.queue(conf.QUEUE)
jobs.queue(conf.LLM_QUEUE, rate=_settings.llm_rate, concurrency=_settings.llm_concurrency)


@jobs.handler(name="tournaments.compare", queue=conf.QUEUE, max_attempts=3)
def compare(tournament_id: int, left_id: int, right_id: int) -> object:
    """Have an instant judge compare two entrants."""
    with jobs.log_context(tournament_id=tournament_id):
        return instant.compare(tournament_id, left_id, right_id)


@jobs.handler(
    name="tournaments.ask_judge",
    queue=conf.QUEUE,
    max_attempts=_settings.max_attempts,
    timeout=max(600, 2 * _settings.llm_timeout),
)
def ask_judge(tournament_id: int, comparison_id: int) -> object:
    """Decide a comparison with a judge that may be slow, paid for or unreliable."""
    with jobs.log_context(tournament_id=tournament_id):
        return asking.ask(tournament_id, comparison_id)


@jobs.handler(name="tournaments.close_round", queue=conf.QUEUE, priority=10, max_attempts=5)
def close_round(tournament_id: int, number: int) -> object:
    """Runs once the round's comparisons have ended: rates the field and opens the next round."""
    from tournaments.play import rounds

    with jobs.log_context(tournament_id=tournament_id):
        return rounds.close(tournament_id, number, jobs.current().id)


@jobs.handler(name="tournaments.reconcile", queue=conf.QUEUE, max_attempts=1)
def reconcile() -> object:
    """Rebuild the jobs of running tournaments that have lost them."""
    from tournaments.play import repair

    return repair.reconcile() or jobs.NothingToDo("No tournament has lost its jobs.")


jobs.schedule(reconcile, every=60)
