"""Reads JSON Lines, or one JSON array, into records."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from tournaments.errors import InputError
from tournaments.reading.sources import Source

MAX_NESTING = 20

_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def looks_like_json(source: Source, text: str) -> bool:
    named = source.path.suffix.lower() in (".json", ".jsonl", ".ndjson") and source.symbol is None
    return named or re.match(r'\s*(\{\s*"|\[\s*[{"])', text) is not None


def read_records(source: Source, text: str) -> list[tuple[int, dict[str, Any]]]:
    """Each record with the line on which it starts. A bare string is a name."""
    records = []
    for line, item in _items(source, text):
        record = {"name": item} if isinstance(item, str) else item
        if not isinstance(record, dict):
            raise source.error(line, 'expected an object, such as {"name": "…"}, or a string.')
        try:
            records.append((line, _storable(record)))
        except ValueError as error:
            raise source.error(line, str(error)) from None
    if not records:
        raise InputError(f"{source.name} is empty.")
    return records


def _items(source: Source, text: str) -> Iterator[tuple[int, object]]:
    """Decodes one value at a time, because `json.loads` cannot say on which line each began."""
    text = text.rstrip()
    if text.lstrip().startswith("[") and text.endswith("]"):
        text = text.replace("[", " ", 1)[:-1]
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while gap := _BETWEEN_ITEMS.match(text, end):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        if start == len(text):
            return
        try:
            item, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise source.error(line, f"this is not valid JSON ({error.msg}).") from None
        except (RecursionError, ValueError):
            raise source.error(line, "a value is too long or too deeply nested.") from None
        yield line, item


def _storable(value: Any, depth: int = 0) -> Any:
    """The value as PostgreSQL can keep it: NaN, which table libraries write, becomes null."""
    if depth > MAX_NESTING:
        raise ValueError(f"values are nested more than {MAX_NESTING} deep.")
    if isinstance(value, dict):
        return {_storable(name): _storable(item, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_storable(item, depth + 1) for item in value]
    if isinstance(value, str) and _UNSTORABLE.search(value):
        raise ValueError("a string holds a null character or half of a surrogate pair.")
    return None if isinstance(value, float) and not math.isfinite(value) else value
