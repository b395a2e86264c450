"""Documents as text for a terminal."""

from collections.abc import Callable

from jobs.cli import printable, table
from tournaments.judges.markets import STYLES
from tournaments.reports.documents import Document

SET_ASIDE_SHOWN = 20


def cost(plan: Document) -> str:
    top = f" for the top {plan['top']}" if plan["top"] else ""
    lines = [
        (
            f"{plan['entrants']:,} entrants, {plan['format']}{top}, judged by {plan['judge']}: "
            f"{counted(plan['rounds'], 'round')}, {counted(plan['comparisons'], 'comparison')} and "
            f"{counted(plan['calls'], 'judge call')}."
        )
    ]
    if plan["budget"] is not None and plan["budget"] < plan["calls"]:
        lines.append(f"The budget of {plan['budget']:,} calls will end it early.")
    if plan["window"]:
        lines.append(f"Prices from {plan['window']}.")
    return printable("\n".join(lines + _set_aside(plan) + plan["notes"]))


def report(document: Document, limit: int | None = None) -> str:
    planned = counted(document["comparisons_planned"], "comparison")
    is_provisional = document["provisional"] and document["standings"]
    lines = [
        (
            f"Tournament {document['id']} ({document['name']}) is {document['state']}: "
            f"{document['rounds']} of {counted(document['rounds_planned'], 'round')}, "
            f"{document['comparisons']:,} of {planned}."
        ),
        document["reason"],
        "These standings are provisional." if is_provisional else "",
        standings(document, limit),
        *judge_use(document),
        *_set_aside(document),
    ]
    return printable("\n".join(filter(None, lines)))


def standings(document: Document, limit: int | None = None) -> str:
    """The table, with only the columns that say something, and then the notes."""
    rows = document["standings"]
    columns: dict[str, Callable[[Document], object]] = {
        "Rank": lambda row: row["rank"],
        "Entrant": lambda row: row["entrant"][:60],
        "Points": lambda row: row["points"],
        "Strength": lambda row: f"{row['strength']:+.2f}",
        "95% interval": lambda row: f"{row['low']:+.2f} to {row['high']:+.2f}",
    }
    if (judge := document.get("judge", "")) in STYLES:
        columns[judge.capitalize().rjust(9)] = lambda row: format(
            row["data"][judge], STYLES[judge]
        ).rjust(9)
    if any(row.get("change") is not None for row in rows):
        columns["Change"] = lambda row: change(row["change"])
    if document["groups"] > 1:
        columns["Group"] = lambda row: row["group"]
    if any(row["tie_break"] for row in rows[:limit]):
        columns["Tie-break"] = lambda row: row["tie_break"]

    cells = [[cell(row) for cell in columns.values()] for row in rows[:limit]]
    lines = [table(list(columns), cells)] if rows else []
    if len(cells) < len(rows):
        lines.append(f"… and {len(rows) - len(cells):,} more. Use --limit 0 to see them all.")
    return printable("\n".join(lines + document["notes"]))


def judge_use(document: Document) -> list[str]:
    lines, tokens = [], document["tokens"]
    if document["models"]:
        lines.append(
            f"{counted(document['calls'], 'call')} to {', '.join(document['models'])} used "
            f"{tokens['prompt']:,} prompt and {tokens['completion']:,} completion tokens."
        )
    if bias := document["position_bias"]:
        lines.append(f"The entrant shown first won {bias['first_wins']:.0%} of decisive answers.")
        if bias["disagreement"] is not None:
            lines.append(f"The two orders disagreed in {bias['disagreement']:.0%} of comparisons.")
    return lines


def change(places: int | None) -> str:
    return "new" if places is None else f"{places:+d}" if places else "="


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _set_aside(document: Document) -> list[str]:
    entries = document["set_aside"]
    lines = [f"Set aside {each['entrant']}: {each['reason']}" for each in entries[:SET_ASIDE_SHOWN]]
    more = len(entries) - len(lines)
    return [*lines, f"{more:,} more were set aside; --json lists them."] if more else lines
