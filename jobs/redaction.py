"""Keeping credentials out of stored errors and logs."""

import re
from functools import lru_cache
from typing import Any

from jobs.values import storable

MASK = "***"

_SECRET_NAME = re.compile(
    r"pass(word|phrase|wd)|secret|token|credential|authorization|cookie|signature"
    r"|(api|private|access|signing)[_-]?key",
    re.IGNORECASE,
)

_CREDENTIALS = re.compile(
    r"""
      (?P<user>://[^\s/:@]{0,200}:)[^\s/@]{1,500}(?=@)
    | (?P<query>[?&][\w.-]{0,40}?(?:token|key|secret|password|signature|sig|auth|credential)=)
      [^\s&'"]+
    | (?P<header>\b(?:Bearer|Basic)[ ])(?=[A-Za-z]*[0-9=._-])[\w.~+/=-]{8,}
    """,
    re.VERBOSE | re.IGNORECASE,
)


def scrub(text: str, limit: int) -> str:
    """Text that is safe to store: no credentials in URLs or headers, and its middle cut to fit."""
    # The first cut bounds the work. It is wider, so that the second splits no credential.
    text = _cut(text, limit + 20_000)
    return storable(
        _cut(_CREDENTIALS.sub(lambda found: found[found.lastgroup or 0] + MASK, text), limit)
    )


def _cut(text: str, limit: int) -> str:
    return f"{text[: limit // 2]}\n[cut]\n{text[-limit // 2 :]}" if len(text) > limit else text


@lru_cache(maxsize=1024)
def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def mask_arguments(value: Any) -> Any:
    """Stored JSON for showing to people, without the values of names that look secret."""
    if isinstance(value, dict):
        return {k: MASK if looks_secret(k) else mask_arguments(v) for k, v in value.items()}
    if isinstance(value, list):
        return [mask_arguments(item) for item in value]
    return scrub(value, 2 * len(value)) if isinstance(value, str) else value
