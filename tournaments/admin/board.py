"""What a tournament's page shows."""

import math
from dataclasses import dataclass
from typing import Any

from django.core.paginator import Paginator
from django.db.models import F, Max, Min

from tournaments.admin import bracket
from tournaments.admin.badges import badge, tone_of
from tournaments.judges.markets import STYLES
from tournaments.models import Entrant, Format, Round, Tournament
from tournaments.ratings import Z_95
from tournaments.reports import documents, progress, text

PER_PAGE = 100
BAR_WIDTH = 200


@dataclass(frozen=True, slots=True)
class Row:
    """An entrant's line of the standings. The bar's figures are pixels."""

    entrant: Entrant
    indicator: str
    low: float
    middle: float
    high: float
    zero: float


def context(tournament: Tournament, page: str | None) -> dict[str, Any]:
    summary = documents.summary(tournament)
    standings = Paginator(tournament.standings(), PER_PAGE).get_page(page)
    rows = _rows(tournament, list(standings))
    is_knockout = tournament.format == Format.KNOCKOUT
    return {
        "tournament": tournament,
        "summary": summary,
        "badge": badge(tournament),
        "tone": tone_of(tournament),
        "refresh": 2 if tournament.is_running else 0,
        "unserved": progress.unserved(tournament) if tournament.is_running else "",
        "calls_planned": tournament.comparisons_planned * tournament.calls_per_comparison,
        "judge_use": text.judge_use(summary),
        "rounds": _rounds(tournament),
        "bracket": bracket.draw(tournament) if is_knockout else None,
        "standings": standings,
        "rows": rows,
        "indicator": tournament.judge if tournament.judge in STYLES else "",
        "shows_change": any(row.entrant.previous_rank for row in rows),
        "bar_width": BAR_WIDTH,
    }


def _rounds(tournament: Tournament) -> list[tuple[Round, int, int]]:
    """Each with the comparisons that are done, and those that the judge has begun."""
    return [
        (each, each.size, each.size) if each.closed_at else (each, *progress.counts(each))
        for each in tournament.rounds.all()
    ]


def _rows(tournament: Tournament, entrants: list[Entrant]) -> list[Row]:
    """All pages share one scale, with zero on it."""
    reach = Z_95 * F("standard_error")
    ends = tournament.standings().aggregate(
        low=Min(F("strength") - reach, default=0), high=Max(F("strength") + reach, default=0)
    )
    left, right = math.floor(min(ends["low"], -1)), math.ceil(max(ends["high"], 1))
    style = STYLES.get(tournament.judge)

    def pixels(strength: float) -> float:
        return round((strength - left) / (right - left) * BAR_WIDTH, 1)

    return [
        Row(
            each,
            format(each.data[tournament.judge], style) if style else "",
            *map(pixels, (each.low, each.strength, each.high, 0)),
        )
        for each in entrants
    ]
