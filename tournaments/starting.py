"""The way in, for commands, admin and Python alike."""

import inspect
from collections.abc import Callable
from datetime import date
from typing import Any

from django.db import transaction

import jobs
from tournaments.errors import InputError, quote
from tournaments.judges.registry import find_judge, name_of
from tournaments.models import Tournament
from tournaments.planning import Plan, Rules, make_plan
from tournaments.play import instant, rounds, store
from tournaments.reading.hints import Hints
from tournaments.reading.times import parse_bound

MAX_LABEL = 200


def plan(
    entrants: Any,
    *,
    judge: str | Callable[..., Any],
    format: str = "swiss",  # noqa: A002 (the command's word)
    criterion: str = "",
    both_orders: bool | None = None,
    rounds: int | None = None,
    top: int | None = None,
    budget: int | None = None,
    void_share: float = 0,
    seed: int = 0,
    since: date | str | None = None,
    until: date | str | None = None,
    min_coverage: float = 0.8,
    date_order: str | None = None,
    decimal: str | None = None,
    name_column: str | None = None,
    layout: str | None = None,
) -> Plan:
    """Read the entrants and work out the cost. Nothing is stored. Raises InputError.

    `entrants` is a file or folder, a list of `Path`s, a table, a dict from symbol to table, or a
    list of names. A table is a Polars or pandas frame, a list of dicts or a dict of columns.

    `budget` is a hard limit on the judge's calls. `void_share` is the share of comparisons that
    may fail without stopping the tournament. `since` and `until` bound the window, inclusively,
    and a market must span `min_coverage` of it. The last four say how to read ambiguous files.
    """
    chosen = find_judge(judge if isinstance(judge, str) else name_of(judge))
    rules = Rules(
        judge=chosen,
        format=format,
        criterion=criterion.strip(),
        both_orders=chosen.both_orders if both_orders is None else both_orders,
        rounds=rounds,
        top=top,
        budget=budget,
        void_share=void_share,
        seed=seed,
        since=_as_date(since),
        until=_as_date(until),
        min_coverage=min_coverage,
    )
    return make_plan(entrants, rules, Hints(date_order, decimal, name_column, layout))


def start(
    entrants: Any,
    *,
    name: str = "",
    series: str = "",
    key: str = "",
    then: "jobs.Handler[..., Any] | None" = None,
    hold: bool = False,
    **options: Any,
) -> Tournament:
    """Store a tournament and its first round's jobs, in the caller's transaction.

    `entrants` and `options` are those of `plan`; `entrants` may also be the Plan itself. Runs of
    one `series` show each entrant's change of rank. If `key` was used before, the earlier
    tournament is returned. `then` is enqueued with `tournament_id` when the tournament finishes.
    With `hold`, nothing is enqueued until `resume`.
    """
    if max(map(len, (name, series, key))) > MAX_LABEL:
        raise InputError(f"A name, series or key may have {MAX_LABEL} characters.")
    if then is not None:
        _require_tournament_id(then)
    if isinstance(entrants, Plan) and options:
        raise TypeError(f"A plan has its options already, so it cannot take {', '.join(options)}.")
    ready = entrants if isinstance(entrants, Plan) else plan(entrants, **options)
    fields = _fields(ready) | {"series": series, "then": then.name if then else ""}
    fields["name"] = name or series or _default_name(ready)
    fields["state"] = Tournament.State.READY if hold else Tournament.State.RUNNING

    with transaction.atomic():
        if key:
            tournament, is_new = Tournament.objects.get_or_create(key=key, defaults=fields)
            if not is_new:
                return tournament
        else:
            tournament = Tournament.objects.create(**fields)
        store.add_entrants(tournament, ready.entrants, ready.set_aside)
        if not hold:
            rounds.advance(tournament)
    instant.forget()
    return tournament


def _fields(ready: Plan) -> dict[str, Any]:
    rules = ready.rules
    return {
        "format": rules.format,
        "judge": rules.judge.name,
        "criterion": rules.criterion,
        "both_orders": rules.both_orders,
        "seed": rules.seed,
        "top": rules.top,
        "budget": rules.budget,
        "void_share": rules.void_share,
        "window": ready.window,
        "rounds_planned": ready.length.rounds,
        "comparisons_planned": ready.length.comparisons,
        "notes": ready.notes,
    }


def _default_name(ready: Plan) -> str:
    kind = "markets" if ready.window else "entrants"
    return f"{len(ready.entrants):,} {kind} by {ready.rules.judge.name}"[:MAX_LABEL]


def _require_tournament_id(handler: "jobs.Handler[..., Any]") -> None:
    """Find out now, and not after the last comparison has been paid for."""
    if not isinstance(handler, jobs.Handler):
        raise InputError(f"`then` must be a job handler. Decorate {handler!r} with @jobs.handler.")
    try:
        inspect.signature(handler).bind(tournament_id=0)
    except TypeError:
        raise InputError(f"{handler.name} must take one argument, tournament_id.") from None


def _as_date(value: date | str | None) -> date | None:
    if not isinstance(value, str):
        return value
    if (parsed := parse_bound(value)) is None:
        raise InputError(f"{quote(value)} is not a clear date. Write it like 2024-01-31.")
    return parsed
