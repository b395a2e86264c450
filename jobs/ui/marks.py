"""Small pieces of HTML: badges, times and JSON."""

import json
from datetime import datetime, timedelta
from typing import Literal

from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from jobs.redaction import mask_arguments
from jobs.values import in_words

Tone = Literal["good", "bad", "warn", "busy", "idle", "off"]

MAX_JSON = 100_000

_TONES: dict[str, Tone] = {
    "succeeded": "good",
    "failed": "bad",
    "retrying": "warn",
    "paused": "warn",
    "running": "busy",
    "unconfirmed": "busy",
    "cancelled": "off",
}


def tone_of(word: str) -> Tone:
    """The tone of a job's status. A word that is not known is never green."""
    return _TONES.get(word.lower(), "idle")


def badge(word: object, tone: Tone | None = None) -> SafeString:
    """A state as a word, a shape and a colour."""
    tone = tone or tone_of(str(word))
    return format_html('<span class="jobs-badge jobs-{}">{}</span>', tone, word)


def ago(moment: datetime | None, otherwise: str = "never") -> SafeString:
    """Such as "3 min ago" or "in 2 h", with the exact local time on hover."""
    if not moment:
        return format_html('<span class="jobs-quiet">{}</span>', otherwise)
    since = timezone.now() - moment
    if abs(since) < timedelta(seconds=1):
        words = "just now"
    else:
        words = f"{in_words(since)} ago" if since > timedelta() else f"in {in_words(since)}"
    local = timezone.localtime(moment)
    exact = f"{local:%Y-%m-%d %H:%M:%S %Z}"
    return format_html('<time datetime="{}" title="{}">{}</time>', local.isoformat(), exact, words)


def duration(length: timedelta | float | None) -> str:
    """Such as "12 ms", "1.5 s" or "3 h"."""
    if length is None:
        return "\N{EN DASH}"
    seconds = length.total_seconds() if isinstance(length, timedelta) else length
    if seconds < 0.001:
        return "<1 ms"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.2g} s" if seconds < 10 else in_words(timedelta(seconds=seconds))


def json_block(value: object) -> SafeString:
    """Indented JSON, with the values of names that look secret masked."""
    text = json.dumps(mask_arguments(value), indent=2, ensure_ascii=False, default=str)
    if len(text) > MAX_JSON:
        text = f"{text[:MAX_JSON]}\n[{len(text) - MAX_JSON:,} more characters]"
    return format_html('<pre class="jobs-code">{}</pre>', text)
