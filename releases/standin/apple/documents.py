"""JSON:API as Apple speaks it: filters, includes, pages, and null for what is unset."""

from typing import Any
from urllib.parse import urlencode

from releases.standin.apple.records import Record, refuse
from releases.standin.wire import Request


def one(request: Request, record: Record | None) -> dict[str, Any]:
    _allow(request, "include")
    document = _document(request, [record] if record else [])
    return document | {"data": next(iter(document["data"]), None)}


def page(request: Request, records: list[Record], page_size: int) -> dict[str, Any]:
    filters = {key: value for key, value in request.query.items() if key.startswith("filter[")}
    _allow(request, "include", "limit", "cursor", *filters)
    for key, value in filters.items():
        records = [one for one in records if _matches(one, key[7:-1], value.split(","))]
    limit = int(request.query.get("limit", 50))
    if limit > 200:
        raise refuse(400, "PARAMETER_ERROR.INVALID", "The maximum allowable limit is 200.")
    start = int(request.query.get("cursor", 0))
    end = start + min(limit, page_size)
    document = _document(request, records[start:end])
    document["meta"] = {"paging": {"total": len(records), "limit": limit}}
    if end < len(records):
        query = urlencode(request.query | {"cursor": str(end)})
        document["links"]["next"] = f"{request.origin}{request.path}?{query}"
    return document


def _allow(request: Request, *names: str) -> None:
    for name in request.query.keys() - names:
        raise refuse(400, "PARAMETER_ERROR.ILLEGAL", f"The parameter '{name}' cannot be used.")


def _matches(record: Record, name: str, values: list[str]) -> bool:
    if name not in record.attributes:
        raise refuse(400, "PARAMETER_ERROR.INVALID", f"'{name}' is not a valid filter type.")
    if name == "bundleId":  # Longer ids that begin alike come too.
        return any(record[name].startswith(value) for value in values)
    return record[name] in values


def _document(request: Request, records: list[Record]) -> dict[str, Any]:
    names = [name for name in request.query.get("include", "").split(",") if name]
    linked = dict.fromkeys(record.links.get(name) for record in records for name in names)
    included = {"included": [_resource(record, []) for record in linked if record]}
    data = [_resource(record, names) for record in records]
    return {"data": data, "links": {"self": request.origin + request.path}} | (
        included if names else {}
    )


def _resource(record: Record, included: list[str]) -> dict[str, Any]:
    """A relationship has data only if it was asked for."""
    others = {name: record.links.get(name) for name in included}
    relationships = {name: {"data": other and _link(other)} for name, other in others.items()}
    return _link(record) | {"attributes": dict(record.attributes), "relationships": relationships}


def _link(record: Record) -> dict[str, Any]:
    return {"type": record.kind, "id": record.id}
