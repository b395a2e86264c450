"""What may be stored as a job's arguments or result: JSON that PostgreSQL accepts, of sane size."""

import math
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from uuid import UUID

import msgspec
from django.db.models import Model, QuerySet

from jobs.values import storable

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 100
# Stored as text. An argument is restored to one of these if its annotation says so.
RICH = (UUID, date, time, timedelta, Decimal, Enum)

_TOO_LARGE = f"takes room past the limit of {MAX_BYTES:,} bytes. Store the data, and pass its id"


class NotJson(ValueError):
    """Its message completes a sentence that begins with the value's name."""


def dump(value: object) -> str:
    """A result as JSON. Raises `NotJson`."""
    check(value, RICH)
    return encode(value).decode()


def check(value: object, allowed: tuple[type, ...], depth: int = 0) -> int:
    """Raise `NotJson` unless the value is JSON, give or take the `allowed` types.

    Returns the fewest bytes that it could take. Counting them on the way stops the walk early,
    even through a value that holds the same large part many times.
    """
    size = 1
    if value is None or isinstance(value, int):
        return size
    if isinstance(value, str):
        size += len(value)
        if "\0" in value or not (value.isascii() or storable(value) == value):
            raise NotJson("holds a NUL character or a lone surrogate, which PostgreSQL refuses")
    elif isinstance(value, float | Decimal) and not _is_finite(value):
        raise NotJson(f"holds {value}, which JSON cannot express")
    elif depth >= MAX_DEPTH:
        raise NotJson(f"is nested more than {MAX_DEPTH} deep, or holds itself")
    elif isinstance(value, list | tuple):
        for item in value:
            if (size := size + 1 + check(item, allowed, depth + 1)) > MAX_BYTES:
                break
    elif isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str):
                raise NotJson(f"has the key {key!r}, and JSON keys are text")
            if (size := size + check(key, ()) + check(item, allowed, depth + 1)) > MAX_BYTES:
                break
    elif isinstance(value, Enum) and Enum in allowed:
        size = check(value.value, RICH, depth + 1)
    elif not isinstance(value, (float, *allowed)):
        raise NotJson(
            f"holds a value of type {type(value).__name__}, which is not JSON{_hint(value)}"
        )
    if size > MAX_BYTES:
        raise NotJson(_TOO_LARGE)
    return size


def encode(value: object) -> bytes:
    """A checked value as JSON."""
    encoded = _encoder.encode(value)
    if len(encoded) > MAX_BYTES:
        raise NotJson(_TOO_LARGE)
    return encoded


def _is_finite(number: float | Decimal) -> bool:
    return number.is_finite() if isinstance(number, Decimal) else math.isfinite(number)


def _hint(value: object) -> str:
    if isinstance(value, Model):
        return ". Pass its id, and load it in the handler"
    if isinstance(value, QuerySet):
        return ". Pass a list of ids, and load them in the handler"
    if isinstance(value, RICH):
        return f". Annotate the parameter as {type(value).__name__}, and it will arrive as one"
    return ""


def _plain(value: object) -> object:
    """The built-in value of a subclass, such as a SafeString or a NumPy float."""
    if isinstance(value, str):
        return str.__str__(value)
    return float(value) if isinstance(value, float) else int(value)  # type: ignore[call-overload]


_encoder = msgspec.json.Encoder(enc_hook=_plain)
