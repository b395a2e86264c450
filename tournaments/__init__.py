"""Ranks markets, or anything, by rounds of pairwise comparisons. See docs/tournaments.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tournaments.errors import InputError
from tournaments.judges.registry import judge
from tournaments.judges.verdicts import Contestant, Verdict

if TYPE_CHECKING:
    from tournaments.play.lifecycle import cancel, pause, resume
    from tournaments.reports.documents import report
    from tournaments.starting import plan, start

__all__ = [
    "Contestant",
    "InputError",
    "Verdict",
    "cancel",
    "judge",
    "pause",
    "plan",
    "report",
    "resume",
    "start",
]

# These need models, and some NumPy, so they are imported when first used.
_HOMES = {
    "cancel": "play.lifecycle",
    "pause": "play.lifecycle",
    "resume": "play.lifecycle",
    "report": "reports.documents",
    "plan": "starting",
    "start": "starting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
