"""Rates results that were recorded elsewhere. It needs no database."""

from collections.abc import Iterable
from pathlib import Path

from tournaments.errors import InputError, quote, some
from tournaments.ratings.bradley_terry import NoEstimate
from tournaments.ratings.standings import Standings, tabulate
from tournaments.reading.recorded import Columns, read_results
from tournaments.reading.spelling import identity
from tournaments.reports.documents import Document, groups_caveat, standing


def rank(
    files: Iterable[Path],
    columns: Columns,
    *,
    prior: bool = True,
    baseline: str | None = None,
    decimal: str | None = None,
) -> Document:
    """Strengths average zero, or are measured from the entrant named as the `baseline`."""
    recorded = read_results(files, columns, decimal)
    names = recorded.names
    try:
        standings = Standings.of(recorded.results, prior=prior)
    except NoEstimate as problem:
        raise InputError(
            "Without the prior, some strengths are infinite, because "
            f"{some([names[each] for each in problem.unbeaten])} never lost to the others. "
            "Leave out --no-prior."
        ) from None

    zero = None if baseline is None else _position(baseline, names)
    table = tabulate(standings, standings.by_strength(), standings.fit.variance(zero), zero)
    figures = table.points, table.strength, table.error, table.played, table.group, table.tie_break
    rows = sorted(zip(table.rank, names, *figures, strict=True))
    return {
        "comparisons": round(recorded.results.games.sum()),
        "groups": max(table.group),
        "notes": recorded.notes + groups_caveat(max(table.group)),
        "standings": [standing(*row) for row in rows],
    }


def _position(baseline: str, names: list[str]) -> int:
    identities = list(map(identity, names))
    if identity(baseline) not in identities:
        raise InputError(f"The baseline {quote(baseline)} is not among {some(names)}.")
    return identities.index(identity(baseline))
