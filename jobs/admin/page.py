"""What a view returns, and the few things that several views read from a request."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest

from jobs.operate.failures import Cause
from jobs.operate.runs import Period
from jobs.ui import admin_url
from jobs.values import storable

Row = TypeVar("Row", bound=Model)

MAX_ID = 2**63 - 1
PERIODS = {"hour": 60, "day": 24 * 60, "week": 7 * 24 * 60}


@dataclass(frozen=True)
class Page:
    template: str
    title: str
    context: dict[str, Any] = field(default_factory=dict)
    status: int = 200


def missing(title: str, why: str) -> Page:
    return Page("missing", title, {"why": why, "refresh": 0}, status=404)


def site_of(request: HttpRequest) -> str:
    return request.current_app or "admin"


def url(request: HttpRequest, name: str, *args: object) -> str:
    return admin_url(f"jobs_{name}", *args, site=site_of(request))


def text(request: HttpRequest, name: str) -> str:
    return storable(request.GET.get(name, ""))


def as_id(given: str) -> int | None:
    """None unless the text could be the id of a row."""
    is_number = given.isascii() and given.isdecimal() and len(given) < 20
    return int(given) if is_number and 0 < int(given) <= MAX_ID else None


def newest(
    request: HttpRequest, rows: QuerySet[Row], size: int
) -> tuple[list[Row], dict[str, Any]]:
    """The page of rows that the address asks for, and the context for its pager."""
    before = as_id(text(request, "before"))
    found = list(rows.filter(pk__lt=before or MAX_ID).order_by("-pk")[: size + 1])
    older = found[size - 1].pk if len(found) > size else None
    return found[:size], {"before": older, "is_first_page": not before}


def cause_of(request: HttpRequest) -> Cause:
    return Cause(*(text(request, name) for name in Cause._fields))


def chosen_period(request: HttpRequest, slots: int) -> tuple[Period, dict[str, Any]]:
    """The period that the address asks for, and the context for its switch."""
    name = request.GET.get("period", "")
    name = name if name in PERIODS else "hour"
    return Period.last(PERIODS[name], slots), {"period_name": name, "periods": list(PERIODS)}
