"""Standings and comparisons as files."""

import csv
import io
import json
from collections.abc import Iterable, Iterator

from django.db.models import F

from tournaments.models import Tournament
from tournaments.reports.documents import Document, report

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")
_STANDINGS = "rank entrant points strength low high standard_error played group tie_break change"
_COMPARISONS = "round left right winner state confidence reasons error is_rematch"


def render(tournament: Tournament, *, comparisons: bool, as_json: bool) -> str:
    """CSV starts with a byte-order mark, without which Excel misreads accents."""
    if not as_json:
        return "\ufeff" + (_comparisons_csv if comparisons else _standings_csv)(tournament)
    document = (
        {"comparisons": list(_comparisons(tournament))} if comparisons else report(tournament)
    )
    return json.dumps(document, indent=2) + "\n"


def _standings_csv(tournament: Tournament) -> str:
    document = report(tournament)
    rows, names = document["standings"], _STANDINGS.split()
    columns = [*names, "provisional"]
    extra = list(dict.fromkeys(name for row in rows for name in row["data"]))
    header = columns + [f"data.{name}" if name in columns else name for name in extra]
    return _as_csv(
        header,
        (
            [*(row[name] for name in names), document["provisional"], *map(row["data"].get, extra)]
            for row in rows
        ),
    )


def _comparisons_csv(tournament: Tournament) -> str:
    return _as_csv(_COMPARISONS.split(), (row.values() for row in _comparisons(tournament)))


def _comparisons(tournament: Tournament) -> Iterator[Document]:
    names = _COMPARISONS.split()
    rows = tournament.comparisons.order_by("pk").values_list(
        F("round__number"), F("left__name"), F("right__name"), *names[3:]
    )
    return (dict(zip(names, row, strict=True)) for row in rows.iterator())


def _as_csv(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula. Numbers stay numbers."""
    if isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
