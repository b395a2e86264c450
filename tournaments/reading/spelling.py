"""One entrant may be typed in several ways."""

import itertools
import unicodedata
from collections.abc import Callable, Iterable


def identity(name: str) -> str:
    """The same for spellings that differ only in letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def unify(spellings: Iterable[str]) -> dict[str, str]:
    """Map each spelling to the first one of the same name."""
    first: dict[str, str] = {}
    return {name: first.setdefault(identity(name), " ".join(name.split())) for name in spellings}


def look_alikes(names: Iterable[str], bare: Callable[[str], str]) -> list[tuple[str, str]]:
    """Pairs of names that `bare` makes the same. They may be a slip, or two: `BA.` is not `BA`."""
    ordered = sorted((bare(name), name) for name in names)
    return [
        (one, other)
        for (stem, one), (other_stem, other) in itertools.pairwise(ordered)
        if stem and stem == other_stem
    ]


def without_stray_marks(name: str) -> str:
    """Marks inside a name, and signs, stay: `v1.1` is not `v11`, and `C++` is not `C`."""
    return identity(name).strip(" .,;:'\"")
