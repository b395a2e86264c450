"""Typed reads of other people's JSON. A wrong type is a rejection, never a crash."""

from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

import orjson

from webhooks.errors import Reason, Rejected

Json = dict[str, Any]

MAX_ID_BYTES = 2000  # Leaves room in a PostgreSQL index entry.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_LATEST = 200_000_000_000_000  # In the year 8307: date arithmetic cannot overflow.


def parse(data: bytes | str, what: str = "The body") -> Json:
    try:
        document = orjson.loads(data)
    except orjson.JSONDecodeError:
        raise Rejected(Reason.MALFORMED, f"{what} is not JSON.") from None
    if not isinstance(document, dict):
        raise Rejected(Reason.MALFORMED, f"{what} is not a JSON object.")
    return document


def child(parent: Json, key: str) -> Json:
    value = parent.get(key)
    if value is not None and not isinstance(value, dict):
        raise _malformed(key, "an object")
    return value or {}


def text(parent: Json, key: str, limit: int = MAX_ID_BYTES) -> str:
    value = parent.get(key)
    if value is None:
        return ""
    if type(value) is int:
        return str(value)
    if not isinstance(value, str) or "\0" in value or len(value.encode(errors="replace")) > limit:
        raise _malformed(key, f"text of at most {limit} bytes")
    return value


def integer(parent: Json, key: str, limit: int = 2**63 - 1) -> int | None:
    value = parent.get(key)
    if value is None:
        return None
    try:
        number = int(value)  # Google sends its long integers as strings.
    except (TypeError, ValueError):
        raise _malformed(key, "a number") from None
    if abs(number) > limit:
        raise _malformed(key, "a number in range")
    return number


def moment(parent: Json, key: str) -> datetime | None:
    """A time given in UNIX milliseconds."""
    value = integer(parent, key, _LATEST)
    return None if value is None else _EPOCH + max(value, 0) * _MILLISECOND


def iso_moment(parent: Json, key: str) -> datetime | None:
    try:
        return datetime.fromisoformat(value) if (value := text(parent, key)) else None
    except ValueError:
        raise _malformed(key, "an RFC 3339 time") from None


def milliseconds(when: datetime) -> int:
    return (when - _EPOCH) // _MILLISECOND


def account_token(value: str | UUID) -> str:
    """One spelling for a UUID, which Swift prints in capitals and Apple sends in lower case."""
    token = str(value)
    is_uuid = len(token) == 36 and token.count("-") == 4
    return token.lower() if is_uuid else token


def _malformed(key: str, expected: str) -> Rejected:
    return Rejected(Reason.MALFORMED, f"{key} is not {expected}.")
