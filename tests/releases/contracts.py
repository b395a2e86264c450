"""Checks traffic against Apple's OpenAPI document and Google's discovery document."""

import functools
import importlib.metadata
import json
import re

import jsonschema
from openapi_core import Config, OpenAPI
from openapi_core.testing import MockRequest, MockResponse

from tests.support import CHECKOUT

APPLE_DOCUMENT = CHECKOUT.parent / "shared/data/asc/openapi-release-subset.json"
APPLE_HOST = "https://api.appstoreconnect.apple.com"  # Only compared; nothing is sent.
_validated = set()


def validate(request, reply):
    """Each shape of exchange is validated once, as one validation takes longer than a release."""
    if request.path.startswith("/parts/") or request.path == "/token":
        return  # Neither document describes signed upload addresses or OAuth.
    body = request.json if request.body else None
    path = re.sub(r"[0-9a-f-]{19,}|example\.\w+", "ID", request.path)
    shape = repr((request.method, path, *map(_shape, (request.query, body, reply.document))))
    if (shape, reply.status) not in _validated:
        if request.path.startswith("/v1/"):
            if APPLE_DOCUMENT.exists():
                validate_apple(request, reply)
        else:
            validate_play(request, reply)
        _validated.add((shape, reply.status))


def validate_apple(request, reply):
    query = {name: value for name, value in request.query.items() if name != "cursor"}
    sent = MockRequest(
        APPLE_HOST,
        request.method,
        request.path,
        args=query,
        headers={"Authorization": request.headers.get("authorization", "")},
        data=request.body,
    )
    _apple().validate_request(sent)
    # The document lets unknown parameters through, so they are looked up here.
    paths = _apple_document()["paths"]
    template = next(one for one in paths if re.fullmatch(_pattern(one), request.path))
    declared = paths[template][request.method.lower()].get("parameters", [])
    assert query.keys() <= {parameter["name"] for parameter in declared}
    if reply.status:
        content = b"" if reply.document is None else json.dumps(_no_nulls(reply.document)).encode()
        if reply.document and reply.document.get("data", {}) is None:
            return  # Apple sends an empty to-one like this, though its document forbids it.
        _apple().validate_response(sent, MockResponse(content, reply.status))


def validate_play(request, reply):
    is_chunk = "upload_id" in request.query  # Google's general upload protocol, at our address.
    verb = "POST" if is_chunk else request.method
    (method,) = [
        method
        for pattern, method in _play_methods()
        if method["httpMethod"] == verb and re.fullmatch(pattern, request.path)
    ]
    declared = _discovery()["parameters"] | method["parameters"] | {"upload_id": {}}
    for name, value in request.query.items():
        assert value in declared[name].get("enum", [value])
        assert declared[name].get("type") != "boolean" or value in ("true", "false")
    if request.body:
        jsonschema.validate(request.json, _play_schema(method["request"]))
    if reply.status == 200 and reply.document is not None:
        jsonschema.validate(reply.document, _play_schema(method["response"]))


def _shape(value):
    """The value without its ids and prose. Enumerations and field lists stay."""
    if isinstance(value, dict):
        return [(key, item if key == "type" else _shape(item)) for key, item in value.items()]
    if isinstance(value, list):
        return sorted({repr(_shape(item)) for item in value})
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z_,]+", value)
    return value if is_word else type(value).__name__


def _no_nulls(value):
    """Apple sends null for what is unset, though its document marks nothing nullable."""
    if isinstance(value, dict):
        return {key: _no_nulls(item) for key, item in value.items() if item is not None}
    return [_no_nulls(item) for item in value] if isinstance(value, list) else value


def _pattern(template):
    return re.sub(r"\{\w+\}", "[^/:]+", template)


@functools.cache
def _apple_document():
    """Closed to unknown attributes, which the published document lets through."""

    def close(schema):
        if isinstance(schema, dict) and "properties" in schema.get("attributes", {}):
            schema["attributes"]["additionalProperties"] = False
        return schema

    return json.loads(APPLE_DOCUMENT.read_text(), object_hook=close)


@functools.cache
def _apple():
    return OpenAPI.from_dict(_apple_document(), config=Config(spec_validator_cls=None))


@functools.cache
def _discovery():
    path = "googleapiclient/discovery_cache/documents/androidpublisher.v3.json"
    package = importlib.metadata.distribution("google-api-python-client")
    return json.loads(package.locate_file(path).read_text())


@functools.cache
def _play_methods():
    def walk(resource):
        for method in resource.get("methods", {}).values():
            yield _pattern(f"/{method['flatPath']}"), method
            if "mediaUpload" in method:
                yield _pattern(method["mediaUpload"]["protocols"]["simple"]["path"]), method
        for inner in resource.get("resources", {}).values():
            yield from walk(inner)

    return list(walk(_discovery()))


def _play_schema(schema):
    if "$ref" in schema:
        return _play_schema(_discovery()["schemas"][schema["$ref"]])
    converted = {key: schema[key] for key in ("type", "enum") if key in schema}
    if "items" in schema:
        converted["items"] = _play_schema(schema["items"])
    if "properties" in schema:
        properties = {name: _play_schema(inner) for name, inner in schema["properties"].items()}
        converted |= {"properties": properties, "additionalProperties": False}
    return converted
