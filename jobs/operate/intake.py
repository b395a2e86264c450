"""Enqueueing from JSON text, as the `jobs enqueue` command does."""

import io
import json
from pathlib import Path
from typing import Any

from jobs.declare.handlers import Enqueuer, Handler
from jobs.errors import InvalidArguments

MAX_BYTES = 256 * 1024 * 1024


def parse(handler: Handler[..., Any], text: str) -> dict[str, Any]:
    """One job's arguments: a JSON object of them by name, or an array of them in order."""
    try:
        value = json.loads(text)
    except RecursionError:
        raise InvalidArguments("The JSON is nested too deeply.") from None
    except json.JSONDecodeError as error:
        raise InvalidArguments(f"That is not JSON: {error.msg} at column {error.colno}.") from None
    except ValueError as error:
        raise InvalidArguments(f"That is not JSON: {error}.") from None
    if isinstance(value, list):
        return handler.signature.by_name(value, {})
    if not isinstance(value, dict):
        raise InvalidArguments('Give the arguments as a JSON object, such as {"order_id": 7}.')
    return value


def enqueue_file(handler: Handler[..., Any], enqueuer: Enqueuer[...], path: Path) -> list[int]:
    """Enqueue a job for each line of a JSON Lines file, or none if any line is bad."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InvalidArguments(f"{path} is larger than {MAX_BYTES >> 20} MB. Split it.")
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except OSError as error:
        raise InvalidArguments(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidArguments(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.") from None
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    arguments: list[dict[str, Any]] = []
    try:
        arguments.extend(parse(handler, line) for _, line in lines)
        return enqueuer.enqueue_many(arguments)
    except InvalidArguments as error:
        number, _ = lines[len(arguments) if error.index is None else error.index]
        raise InvalidArguments(f"{path}, line {number}: {error} Nothing was enqueued.") from None
