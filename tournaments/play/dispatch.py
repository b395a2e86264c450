"""Gives comparisons their jobs, and a round its closing job."""

from collections import Counter
from itertools import accumulate

from django.db.models import Sum

import jobs
from jobs.models import Flow, State
from tournaments import handlers
from tournaments.judges.registry import find_judge
from tournaments.models import Answer, ComparisonQuerySet, Round, Tournament
from tournaments.play import lifecycle, store


def outstanding(tournament: Tournament, round_: Round) -> list[int]:
    """The jobs that the round still waits for, after replacing any that are lost.

    Empty if every comparison is settled, a failure has stopped the tournament, or the budget
    cannot pay for the rest.
    """
    pending = round_.comparisons.pending().order_by("pk")
    unusual = list(
        pending.jobs().exclude(state=State.SUCCEEDED).values_list("pk", "state", "error")
    )
    live = {pk for pk, state, _ in unusual if state not in (State.FAILED, State.CANCELLED)}
    errors = {pk: error for pk, state, error in unusual if state == State.FAILED}
    if find_judge(tournament.judge).instant:
        store.collect_verdicts(round_, tournament.calls_per_comparison)

    lost = []
    # Read after the jobs, so a comparison that is pending here outlived its finished job.
    for *match, job_id in pending.values_list("pk", "left_id", "right_id", "job_id"):
        if job_id in errors:
            lifecycle.fail_comparison(tournament, match[0], errors[job_id])
        elif job_id not in live:
            lost.append(store.Match(*match))
    if not tournament.is_running:
        return []

    if (left := _calls_left(tournament)) is not None:
        lost = _within_budget(tournament, pending, lost, left)
    replacements = enqueue(tournament, lost) if lost else []
    store.assign_jobs([match.id for match in lost], replacements)
    return [*live, *replacements]


def affordable(tournament: Tournament) -> int | None:
    """How many more comparisons the budget pays for. None if there is no budget."""
    left = _calls_left(tournament)
    return None if left is None else left // tournament.calls_per_comparison


def _within_budget(
    tournament: Tournament, pending: ComparisonQuerySet, lost: list[store.Match], left: int
) -> list[store.Match]:
    """Those of `lost` that `left` calls pay for, after the others. An answered order is free."""
    answers = Answer.objects.filter(comparison__in=pending).exclude(winner="")
    answered = Counter(answers.values_list("comparison_id", flat=True))

    def cost(pk: int) -> int:
        return tournament.calls_per_comparison - answered[pk]

    others = set(pending.values_list("pk", flat=True)) - {match.id for match in lost}
    left -= sum(map(cost, others))
    lost = sorted(lost, key=lambda match: cost(match.id))
    totals = accumulate(cost(match.id) for match in lost)
    return [match for match, total in zip(lost, totals, strict=True) if total <= left]


def _calls_left(tournament: Tournament) -> int | None:
    """Count what the budget has left, and store it for the comparisons' jobs to draw on."""
    if tournament.budget is None:
        return None
    spent = tournament.comparisons.aggregate(calls=Sum("calls", default=0))["calls"]
    left: int = max(tournament.budget - spent, 0)
    Tournament.objects.filter(pk=tournament.pk).update(calls_left=left)
    return left


def enqueue(tournament: Tournament, matches: list[store.Match]) -> list[int]:
    """A job for each match, on the judge's queue. Returns their ids in that order."""
    judge, flow, pk = find_judge(tournament.judge), _flow(tournament), tournament.pk
    if judge.instant:
        return handlers.compare.using(queue=judge.queue, flow=flow).enqueue_many(
            {"tournament_id": pk, "left_id": left, "right_id": right} for _, left, right in matches
        )
    return handlers.ask_judge.using(queue=judge.queue, flow=flow).enqueue_many(
        {"tournament_id": pk, "comparison_id": match.id} for match in matches
    )


def close_after(tournament: Tournament, round_: Round, job_ids: list[int]) -> None:
    """The closing job runs whatever their outcome, because it is what notices a failure."""
    if round_.closing_job_id:
        jobs.cancel(round_.closing_job_id, by=lifecycle.ACTOR)
    closing = handlers.close_round.using(after=job_ids, on_failure="run", flow=_flow(tournament))
    job = closing.enqueue(tournament_id=tournament.pk, number=round_.number)
    Round.objects.filter(pk=round_.pk).update(closing_job_id=job.pk)


def _flow(tournament: Tournament) -> int:
    """A new flow if the last was cancelled, or pruned during a long pause."""
    usable = Flow.objects.filter(pk=tournament.flow_id or 0, cancelled_at=None)
    if tournament.flow_id is None or not usable.exists():
        with jobs.flow(f"Tournament {tournament.pk}: {tournament.name}"[:200]) as flow:
            tournament.flow_id = flow.pk
        tournament.save(update_fields=["flow_id"])
    return tournament.flow_id
