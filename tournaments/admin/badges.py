"""States as badges."""

from django.utils.safestring import SafeString

from jobs import ui
from jobs.ui.marks import Tone
from tournaments.models import Comparison, Tournament

_TONES: dict[str, Tone] = {
    "ready": "idle",
    "running": "busy",
    "paused": "warn",
    "stopped": "bad",
    "cancelled": "off",
    "finished": "good",
    "provisional": "warn",
    "pending": "idle",
    "decided": "good",
    "failed": "bad",
    "void": "off",
}


def _word_for(record: Tournament | Comparison) -> str:
    is_cut_short = isinstance(record, Tournament) and record.finished_at and record.provisional
    return "provisional" if is_cut_short else record.state


def tone_of(record: Tournament | Comparison) -> Tone:
    return _TONES[_word_for(record)]


def badge(record: Tournament | Comparison) -> SafeString:
    return ui.badge(_word_for(record).capitalize(), tone_of(record))
