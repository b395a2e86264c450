"""One entrant may be typed in several ways."""

import unicodedata
from collections.abc import Iterable


def identity(name: str) -> str:
    """The same for spellings that differ only in letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def unify(spellings: Iterable[str]) -> dict[str, str]:
    """Map each spelling to the first one of the same name."""
    first: dict[str, str] = {}
    return {name: first.setdefault(identity(name), " ".join(name.split())) for name in spellings}
