"""From a call to stored arguments, and back to a call."""

import hashlib
import inspect
import json
import typing
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import msgspec

from jobs.declare import payload
from jobs.errors import InvalidArguments, PermanentError
from jobs.redaction import looks_secret
from jobs.values import label

Parameter = inspect.Parameter
_decode = msgspec.json.Decoder().decode


class Signature:
    """Arguments are stored by name, so that people can search them and keys can use them."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.name = name
        self.function = function
        self.inspected = inspect.signature(function)
        everything = self.inspected.parameters
        self.parameters = {n: p for n, p in everything.items() if p.kind != p.VAR_KEYWORD}
        self.takes_any_name = len(self.parameters) < len(everything)
        self.positional = [n for n, p in everything.items() if p.kind < p.VAR_POSITIONAL]
        self.rest = next((n for n, p in everything.items() if p.kind == p.VAR_POSITIONAL), None)
        self.required = {n for n, p in self.parameters.items() if p.default is p.empty}
        self.required -= {self.rest}
        self.is_called_by_name = not self.rest and all(
            p.kind != p.POSITIONAL_ONLY for p in everything.values()
        )

    def by_name(self, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        if not args:
            return kwargs
        try:
            self.inspected.bind(*args, **kwargs)
        except TypeError as error:
            raise self._refusal(str(error)) from None
        named = dict(zip(self.positional, args, strict=False))
        if self.rest:
            named[self.rest] = args[len(self.positional) :]
        return named | kwargs

    def encode(self, arguments: Mapping[str, Any]) -> bytes:
        """The arguments as JSON. Raises `InvalidArguments`, naming the one that does not fit."""
        if type(arguments) is not dict:
            if not isinstance(arguments, Mapping):
                raise self._refusal(f"expected arguments by name, not {type(arguments).__name__}")
            arguments = dict(arguments)
        if arguments.keys() != self.required:
            self._check_names(arguments)
        try:
            for name, value in arguments.items():
                payload.check(value, self._rich.get(name, ()))
        except payload.NotJson as fault:
            raise self._refusal(f"the argument {name!r} {fault}") from None
        try:
            encoded = payload.encode(arguments)
            self._validate(encoded)
        except payload.NotJson as fault:
            largest = max(arguments, key=lambda name: len(repr(arguments[name])))
            raise self._refusal(f"the argument {largest!r} {fault}") from None
        except ValueError as error:
            raise self._refusal(str(error).replace("- at `$.", "in the argument `")) from None
        return encoded

    def call(self, function: Callable[..., Any], stored: str) -> Any:
        """Call a function of this signature with stored arguments."""
        arguments = _decode(stored)
        if self._converted:
            arguments = self.restore(arguments)
        return function(**arguments) if self.is_called_by_name else self._apply(function, arguments)

    def misfit(self, function: Callable[..., Any]) -> str:
        """Why `call` would fail on a function, given every argument or only the required ones."""
        for names in (self.parameters, self.required):
            try:
                self._apply(inspect.signature(function).bind, dict.fromkeys(names, ()))
            except TypeError as error:
                return str(error)
        return ""

    def _apply(self, function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        if self.is_called_by_name:
            return function(**arguments)
        args = [arguments.pop(n, self.parameters[n].default) for n in self.positional]
        return function(*args, *arguments.pop(self.rest or "", ()), **arguments)

    def restore(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """Stored arguments with UUIDs, dates and the like as their annotations ask."""
        converted = [(name, type_) for name, type_ in self._converted if name in stored]
        return {**stored, **{n: self._restore(n, stored[n], type_) for n, type_ in converted}}

    def identify(self, names: Sequence[str], arguments: Mapping[str, Any]) -> str:
        """A key or group from some of the arguments. Equal values give equal text."""
        return label(",".join([self._pair(name, arguments) for name in names]), "key")

    def _pair(self, name: str, arguments: Mapping[str, Any]) -> str:
        text = self._spell(name, arguments)
        if looks_secret(name):  # Keys and groups are shown on pages and in explanations.
            text = hashlib.sha256(text.encode()).hexdigest()[:32]
        return f"{name}={text}"

    def _spell(self, name: str, arguments: Mapping[str, Any]) -> str:
        value = arguments[name] if name in arguments else self.parameters[name].default
        if self._rich[name]:
            value = self._restore(name, _decode(payload.encode(value)), self._types[name])
        if isinstance(value, datetime) and value.tzinfo:
            value = value.astimezone(UTC)
        elif isinstance(value, Decimal):
            digits = format(value, "f")
            value = digits.rstrip("0").removesuffix(".") if "." in digits else digits
        elif isinstance(value, float) and value.is_integer():
            value = int(value)
        encoded = payload.encode(value)
        if isinstance(value, dict | list | tuple):
            return json.dumps(_decode(encoded), sort_keys=True, separators=(",", ":"))
        return encoded.decode()

    def _check_names(self, arguments: Mapping[str, Any]) -> None:
        for name in arguments:
            is_welcome = self.takes_any_name and isinstance(name, str) and "\0" not in name
            if name not in self.parameters and not is_welcome:
                known = ", ".join(self.parameters) or "no arguments"
                raise self._refusal(f"there is no argument {name!r}. It takes {known}")
        if missing := self.required - arguments.keys():
            raise self._refusal(f"the argument {min(missing)!r} is missing")

    def _restore(self, name: str, value: object, annotation: Any) -> Any:
        try:
            return msgspec.convert(value, annotation)
        except msgspec.ValidationError as error:
            raise PermanentError(f"The argument {name!r} no longer fits: {error}.") from None

    def _refusal(self, fault: str) -> InvalidArguments:
        return InvalidArguments(f"Cannot enqueue {self.name}: {fault}.")

    # Annotations are read on first use, when the names in them have all been defined.

    @cached_property
    def _types(self) -> dict[str, Any]:
        namespace = getattr(inspect.unwrap(self.function), "__globals__", {})
        return {name: _checkable(p, namespace) for name, p in self.parameters.items()}

    @cached_property
    def _rich(self) -> dict[str, tuple[type, ...]]:
        return {name: _mentions(type_, payload.RICH) for name, type_ in self._types.items()}

    @cached_property
    def _converted(self) -> list[tuple[str, Any]]:
        restored = (*payload.RICH, tuple)
        return [(name, type_) for name, type_ in self._types.items() if _mentions(type_, restored)]

    @cached_property
    def _validate(self) -> Callable[[bytes], object]:
        shape = typing.TypedDict("shape", self._types, total=False)  # type: ignore[misc]
        return msgspec.json.Decoder(shape).decode


def _checkable(parameter: Parameter, namespace: dict[str, Any]) -> Any:
    """The parameter's type, or Any if it has none that stored JSON can be checked against."""
    holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
    try:
        annotation = typing.get_type_hints(holder, namespace)["it"]
        msgspec.json.schema(annotation)
    except (NameError, TypeError):
        return Any
    if parameter.kind == parameter.VAR_POSITIONAL:
        return list[annotation]  # type: ignore[valid-type]
    return annotation | None if parameter.default is None else annotation


def _mentions(
    annotation: Any, wanted: tuple[type, ...], seen: tuple[Any, ...] = ()
) -> tuple[type, ...]:
    """Those of the wanted types that appear in an annotation, or behind a NewType or an alias."""
    if meaning := getattr(annotation, "__supertype__", getattr(annotation, "__value__", None)):
        return _mentions(meaning, wanted, (*seen, annotation)) if annotation not in seen else ()
    outer = typing.get_origin(annotation) or annotation
    found = tuple(kind for kind in wanted if isinstance(outer, type) and issubclass(outer, kind))
    return sum((_mentions(inner, wanted, seen) for inner in typing.get_args(annotation)), found)
