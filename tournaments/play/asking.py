"""A comparison by a judge whose every call counts.

A job makes one call each time it runs, and goes back to the queue between the two orders. So the
queue's rate limit is a limit on calls, retries included.
"""

from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

import msgspec
from django.db import IntegrityError, connection, transaction
from django.db.models import F
from django.db.models.functions import Now

import jobs
from tournaments import conf
from tournaments.judges.registry import find_judge
from tournaments.judges.verdicts import (
    Contestant,
    Exchange,
    UnreadableAnswer,
    Verdict,
    combine,
)
from tournaments.models import Answer, Comparison, Tournament
from tournaments.play import lifecycle, store

BETWEEN_ORDERS = "One order is answered; the other takes its own turn."
TOO_LATE = "Another worker had already been given an answer in this order."


@dataclass(frozen=True, slots=True)
class _Question:
    """In the order that `_open_question` selects them."""

    tournament_id: int
    comparison_id: int
    judge: str
    criterion: str
    both_orders: bool
    has_budget: bool
    was_turned_away: bool
    earlier_calls: int
    left: Contestant
    right: Contestant


class _OutOfBudget(Exception):
    """The comparison stays pending, and the closing job finishes the tournament without it."""


def ask(tournament_id: int, comparison_id: int) -> object:
    """Make the comparison's next call, and store the verdict once every order is answered."""
    job = jobs.current()
    question = _open_question(comparison_id, job.id)
    if question is None:
        return jobs.NothingToDo("The comparison is settled, or its tournament is not running.")
    try:
        verdict = _next_verdict(question)
    except _OutOfBudget:
        return jobs.NothingToDo("The tournament's budget of calls is spent.")
    except jobs.RetryLater:
        raise
    except Exception as error:
        if isinstance(error, jobs.PermanentError) or job.attempt >= job.max_attempts:
            # The closing job would find this too, but only after paying for the whole round.
            cause = jobs.scrub(f"{type(error).__name__}: {error}", 2000)
            lifecycle.record_failure(tournament_id, comparison_id, cause)
        raise
    store.save_verdict(comparison_id, verdict)
    return verdict.winner


def _next_verdict(question: _Question) -> Verdict:
    verdicts = _stored_verdicts(question) if question.earlier_calls else {}
    missing = [
        swapped for swapped in (False, True)[: 1 + question.both_orders] if swapped not in verdicts
    ]
    if missing:
        swapped = missing[0]
        step = f"{'right' if swapped else 'left'} shown first"
        answer = jobs.current().step(step, _call, question, swapped)
        verdicts[swapped] = Verdict(**answer)
    if len(missing) > 1:
        raise jobs.RetryLater(0, BETWEEN_ORDERS)
    return combine([verdicts[swapped] for swapped in sorted(verdicts)])


def _call(question: _Question, swapped: bool) -> dict[str, Any]:
    """Ask the judge once. The winner is in the comparison's terms, whoever was shown first."""
    judge = find_judge(question.judge)
    shown = (question.right, question.left) if swapped else (question.left, question.right)
    _count_calls(question, 1)
    try:
        verdict = judge.decide(*shown, question.criterion)
    except jobs.RetryLater as refusal:
        _count_calls(question, -1)  # It was turned away, as by a 429, and so not paid for.
        _limit_the_wait(question, refusal)
        raise
    except UnreadableAnswer as error:
        _save_answer(question, swapped, error.exchange, reasons=str(error))
        raise
    verdict = verdict.swapped() if swapped else verdict
    answer = verdict.as_json()
    if question.both_orders or verdict.exchange:
        try:
            with transaction.atomic():
                _save_answer(question, swapped, verdict.exchange, **answer)
        except IntegrityError:  # The call was paid for, so its tokens are still counted.
            _save_answer(question, swapped, verdict.exchange, reasons=TOO_LATE)
            answer = _stored_verdicts(question)[swapped].as_json()
    if question.was_turned_away:
        Tournament.objects.filter(pk=question.tournament_id).update(turned_away_at=None)
    return answer


def _limit_the_wait(question: _Question, refusal: jobs.RetryLater) -> None:
    """Waiting spends no attempt, so only this ends a tournament whose judge never relents.

    The clock is the tournament's. A held queue tries its jobs in turn, so in a large round a day
    could pass before any one comparison was turned away twice.
    """
    tournament, most = Tournament.objects.filter(pk=question.tournament_id), conf.current().max_wait
    if tournament.filter(turned_away_at__lt=Now() - timedelta(seconds=most)).exists():
        raise jobs.PermanentError(
            f"The judge has turned every call away for over {most:g} s, the most that "
            f"TOURNAMENTS['MAX_WAIT'] allows. {refusal}"
        )
    tournament.filter(turned_away_at=None).update(turned_away_at=Now())


def _save_answer(
    question: _Question, swapped: bool, exchange: Exchange | None, **answer: object
) -> None:
    """A step goes with its job. This row stays, so a deleted job's answer is not bought again."""
    details = asdict(exchange) if exchange else {}
    Answer.objects.create(
        comparison_id=question.comparison_id, swapped=swapped, **answer, **details
    )


def _stored_verdicts(question: _Question) -> dict[bool, Verdict]:
    """The answer that counts in each order, by whether it was swapped."""
    answers = Answer.objects.filter(comparison_id=question.comparison_id).exclude(winner="")
    rows: Any = answers.values_list("swapped", "winner", "reasons", "confidence")
    return {swapped: Verdict(*verdict) for swapped, *verdict in rows}


def _count_calls(question: _Question, calls: int) -> None:
    """Count a call before making it, so that no crash or race can overspend the budget."""
    if not question.has_budget:
        store.count_calls(question.comparison_id, calls)
        return
    with transaction.atomic():
        affordable = Tournament.objects.filter(pk=question.tournament_id, calls_left__gte=calls)
        if not affordable.update(calls_left=F("calls_left") - calls):
            raise _OutOfBudget
        store.count_calls(question.comparison_id, calls)


def _open_question(comparison_id: int, job_id: int) -> _Question | None:
    """None unless the comparison is pending, is this job's, and its tournament is running."""
    with connection.cursor() as cursor:
        # Subqueries, because PostgreSQL takes longer to plan these as joins than to run them.
        cursor.execute(
            """
            SELECT t.id, c.id, t.judge, t.criterion, t.both_orders, t.budget IS NOT NULL,
              t.turned_away_at IS NOT NULL, c.calls,
              (SELECT json_build_array(name, data)::text FROM tournaments_entrant
               WHERE id = c.left_id),
              (SELECT json_build_array(name, data)::text FROM tournaments_entrant
               WHERE id = c.right_id)
            FROM tournaments_comparison c, tournaments_tournament t
            WHERE c.id = %s AND c.job_id = %s AND c.state = %s AND t.state = %s
              AND t.id = (SELECT tournament_id FROM tournaments_round WHERE id = c.round_id)
            """,
            [comparison_id, job_id, Comparison.State.PENDING, Tournament.State.RUNNING],
        )
        row = cursor.fetchone()
    if row is None:
        return None
    *rules, left, right = row
    sides = [Contestant(*msgspec.json.decode(side)) for side in (left, right)]
    return _Question(*rules, *sides)
