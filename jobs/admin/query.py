"""What the search box understands, as conditions on jobs."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q, TextField
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast
from django.db.models.lookups import Exact, IContains, Regex

from jobs.admin.page import as_id
from jobs.redaction import looks_secret, mask_arguments
from jobs.values import label

MAX_LENGTH = 1000
MAX_TERMS = 10

_TERM = re.compile(r'(?:(?P<name>[\w.-]+): ?(?!//))?(?:"(?P<quoted>[^"]*)"|(?P<plain>\S+))')
_PREFIX = re.compile(r"^(arguments|args|payload)\.")


class BadQuery(ValueError):
    """Its message is for the person who typed the search."""


@dataclass
class Query:
    # Answered by an index, over all jobs.
    indexed: Q = field(default_factory=Q)
    # Answered only by reading jobs.
    sieve: Q = field(default_factory=Q)
    # Jobs whose id or key is the whole text. They match whatever the other conditions say.
    exact: Q = field(default_factory=Q)
    # Asked again of the masked arguments, so that no search can spell out a secret.
    checks: list[Callable[[str, Any], object]] = field(default_factory=list)

    def confirms(self, handler: str, arguments: Any) -> bool:
        masked = mask_arguments(arguments)
        return all(check(handler, masked) for check in self.checks)


def parse(text: str, *, may_read: bool) -> Query:
    """Words, and `name:value` pairs, all of which must match. Quotes keep spaces in a value."""
    text = text.strip()
    terms = list(_TERM.finditer(text[:MAX_LENGTH]))
    if len(text) > MAX_LENGTH or len(terms) > MAX_TERMS:
        raise BadQuery(f"A search takes up to {MAX_TERMS} terms and {MAX_LENGTH:,} characters.")
    query = Query()
    if job_id := as_id(text.removeprefix("#")):
        query.exact |= Q(pk=job_id)
    if text and may_read:
        query.exact |= Q(key=label(text, "key"))
    for term in terms:
        name, value = term["name"] or "", term["plain"] or term["quoted"]
        if not name:
            _add_word(query, value, may_read)
        elif not _add_field(query, name.lower(), value, may_read):
            _add_argument(query, _PREFIX.sub("", name).split("."), value, may_read)
    return query


def _add_field(query: Query, name: str, value: str, may_read: bool) -> bool:
    match name:
        case "id" | "flow":
            if (number := as_id(value.removeprefix("#"))) is None:
                raise BadQuery(f"{name}: takes a number, not {value!r}.")
            query.indexed &= Q(pk=number) if name == "id" else Q(flow_id=number)
        case "key" | "group":
            _require(may_read)
            if not value:
                raise BadQuery(f"{name}: needs a value.")
            if name == "key":
                query.indexed &= Q(key=label(value, name))
            else:
                query.sieve &= Q(group=label(value, name))
        case "handler" | "queue" | "error":
            query.sieve &= Q(**{f"{name}__icontains": value})
        case _:
            return False
    return True


def _add_word(query: Query, word: str, may_read: bool) -> None:
    """Part of a handler's name or of the arguments. A number matches only a whole number."""
    in_handler = Q(handler__icontains=word)
    if not may_read:
        query.sieve &= in_handler
        return
    stored, spelled = Cast("arguments", TextField()), json.dumps(word, ensure_ascii=False)[1:-1]
    in_arguments, pattern = Q(IContains(stored, spelled)), re.escape(spelled)
    if as_id(word):
        pattern = rf"(?<!\d){word}(?!\d)"
        in_arguments &= Q(Regex(stored, pattern))
    query.sieve &= in_handler | in_arguments
    query.checks.append(
        lambda handler, arguments: (
            word.lower() in handler.lower()
            or re.search(pattern, json.dumps(arguments, ensure_ascii=False), re.IGNORECASE)
        )
    )


def _add_argument(query: Query, path: list[str], value: str, may_read: bool) -> None:
    _require(may_read)
    if secret := next(filter(looks_secret, path), None):
        raise BadQuery(f"The argument {secret} looks secret, so it cannot be searched.")
    query.sieve &= Q(Exact(RawSQL("arguments #>> %s::text[]", [path], TextField()), value))
    if mask_arguments(value) != value or value.startswith(("{", "[")):
        raise BadQuery(f"{'.'.join(path)}: takes one plain value, without credentials in it.")


def _require(may_read: bool) -> None:
    if not may_read:
        raise BadQuery("Searching keys and arguments needs the permission to read arguments.")
