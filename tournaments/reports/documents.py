"""A tournament, or a plan for one, as a JSON document."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from django.db.models import Count, Q, QuerySet, Sum

from tournaments.judges.markets import STYLES
from tournaments.models import Answer, Comparison, Entrant, Tournament
from tournaments.ratings import Z_95

if TYPE_CHECKING:
    from tournaments.planning import Plan

Document = dict[str, Any]

_STANDING = "rank name points strength standard_error played group tie_break".split()  # noqa: SIM905


def report(tournament: Tournament | int) -> Document:
    """All that is known of a tournament now, with its standings."""
    found = Tournament.objects.require(tournament)
    return summary(found) | {"standings": standings(found.standings())}


def summary(tournament: Tournament) -> Document:
    """The report without its standings."""
    counts = tournament.comparisons.aggregate(
        comparisons=Count("pk", filter=Q(state=Comparison.State.DECIDED)),
        void=Count("pk", filter=Q(state=Comparison.State.VOID)),
        rematches=Count("pk", filter=Q(is_rematch=True)),
        calls=Sum("calls", default=0),
    )
    counts["entrants"] = tournament.entrants.exclude(seed=None).count()
    groups = tournament.standings().aggregate(count=Count("group", distinct=True))["count"]
    set_aside = tournament.entrants.filter(seed=None).order_by("name")
    return {
        **outline(tournament),
        "criterion": tournament.criterion,
        "seed": tournament.seed,
        "top": tournament.top,
        "window": tournament.window,
        "rounds": tournament.rounds.closed().count(),
        **counts,
        "budget": tournament.budget,
        "groups": groups,
        **_judge_use(tournament),
        "set_aside": _set_aside(set_aside.values_list("name", "set_aside")),
        "notes": tournament.notes + _caveats(tournament, counts, groups),
    }


def outline(tournament: Tournament) -> Document:
    """What the tournament's own row says, for lists."""
    return {
        "id": tournament.pk,
        "name": tournament.name,
        "series": tournament.series,
        "state": tournament.state,
        "reason": tournament.reason,
        "provisional": tournament.provisional,
        "format": tournament.format,
        "judge": tournament.judge,
        "rounds_planned": tournament.rounds_planned,
        "comparisons_planned": tournament.comparisons_planned,
        "flow_id": tournament.flow_id,
        "created_at": tournament.created_at.isoformat(),
    }


def standings(entrants: QuerySet[Entrant]) -> list[Document]:
    rows = entrants.values_list(*_STANDING, "previous_rank", "data")
    return [
        standing(*row) | {"change": previous and previous - row[0], "data": data}
        for *row, previous, data in rows
    ]


def standing(
    rank: int,
    name: str,
    points: float,
    strength: float,
    error: float,
    played: int,
    group: int,
    tie_break: str,
) -> Document:
    return {
        "rank": rank,
        "entrant": name,
        "points": points,
        "strength": strength,
        "low": round(strength - Z_95 * error, 9),
        "high": round(strength + Z_95 * error, 9),
        "standard_error": error,
        "played": played,
        "group": group,
        "tie_break": tie_break,
    }


def groups_caveat(groups: int) -> list[str]:
    note = (
        f"The entrants form {groups:,} groups that no result connects, so entrants of different "
        "groups cannot be compared."
    )
    return [note] if groups > 1 else []


def cost(plan: "Plan") -> Document:
    """What a tournament would take."""
    rules = plan.rules
    return {
        "format": rules.format,
        "judge": rules.judge.name,
        "entrants": len(plan.entrants),
        "top": rules.top,
        "window": plan.window,
        "rounds": plan.length.rounds,
        "comparisons": plan.length.comparisons,
        "calls": plan.calls,
        "budget": rules.budget,
        "set_aside": _set_aside((entry.name, entry.set_aside) for entry in plan.set_aside),
        "notes": plan.notes,
        "standings": [],
    }


def _set_aside(pairs: Iterable[tuple[str, str]]) -> list[Document]:
    return [{"entrant": name, "reason": reason} for name, reason in pairs]


def _caveats(tournament: Tournament, counts: dict[str, int], groups: int) -> list[str]:
    pairs = math.comb(counts["entrants"], 2)
    notes = [] if tournament.is_running else groups_caveat(groups)
    if counts["void"]:
        notes.append(f"Void comparisons, which count for neither side: {counts['void']:,}.")
    if counts["rematches"]:
        notes.append(f"Rematches that no pairing could avoid: {counts['rematches']:,}.")
    is_estimate = tournament.format == "swiss" and tournament.comparisons_planned < pairs
    if is_estimate and tournament.judge in STYLES:
        notes.append(
            f"Swiss estimates the order from {tournament.comparisons_planned:,} of the {pairs:,} "
            f"pairs. A round-robin gives the exact order by {tournament.judge}."
        )
    if tournament.format == "knockout":
        notes.append("A knockout finds a winner; the places below first mean little.")
    if tournament.format == "top-k":
        notes.append(f"Comparisons were aimed at the top {tournament.top}; lower places are rough.")
    return notes


def _judge_use(tournament: Tournament) -> Document:
    """Tokens, and how far the judge's answers depended on the order shown."""
    answers = Answer.objects.filter(comparison__round__tournament=tournament).order_by()
    tokens = answers.aggregate(
        prompt=Sum("prompt_tokens", default=0), completion=Sum("completion_tokens", default=0)
    )
    models = sorted(answers.exclude(model="").values_list("model", flat=True).distinct())
    use = {"models": models, "tokens": tokens, "position_bias": None}

    readable = answers.exclude(winner="")
    sides: Counter[str] = Counter()
    for swapped, winner, count in readable.values_list("swapped", "winner").annotate(Count("pk")):
        if winner != "tie":
            sides["second" if swapped == (winner == "left") else "first"] += count
    if not sides:
        return use
    verdicts = readable.values("comparison").annotate(
        orders=Count("swapped", distinct=True), winners=Count("winner", distinct=True)
    )
    both = verdicts.filter(orders=2).count()
    return use | {
        "position_bias": {
            "first_wins": sides["first"] / sides.total(),
            "disagreement": verdicts.filter(winners__gt=1).count() / both if both else None,
        }
    }
