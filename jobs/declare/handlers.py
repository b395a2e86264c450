"""Handlers: the functions that jobs run, and the way to enqueue them."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import update_wrapper, wraps
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, Unpack, overload

from asgiref.sync import iscoroutinefunction, sync_to_async

from jobs.declare import registry
from jobs.declare.options import Call, CallOptions, HandlerOptions, Options
from jobs.declare.signature import Signature
from jobs.run.coroutines import blocking
from jobs.values import Duration, label, seconds

if TYPE_CHECKING:
    from jobs.models import Job

P = ParamSpec("P")
R = TypeVar("R")
Check = TypeVar("Check", bound=Callable[..., bool | Awaitable[bool]])


@dataclass(frozen=True)
class Verifier:
    check: Callable[..., Any]
    every: float
    within: float


class Enqueuer(Generic[P]):
    """A handler together with the options of the jobs to come."""

    def __init__(self, handler: "Handler[P, Any]", call: Call) -> None:
        self._handler = handler
        self._call = call

    def using(self, **options: Unpack[CallOptions]) -> "Enqueuer[P]":
        """The same handler with other options. This one is left as it is."""
        return Enqueuer(self._handler, self._call.changed(options))

    def enqueue(self, /, *args: P.args, **kwargs: P.kwargs) -> "Job":
        """Add a job in the caller's transaction. If its key is taken, return the earlier job."""
        from jobs.store.insert import enqueue_one

        return enqueue_one(self._handler, self._call, self._handler.signature.by_name(args, kwargs))

    async def aenqueue(self, /, *args: P.args, **kwargs: P.kwargs) -> "Job":
        return await sync_to_async(self.enqueue)(*args, **kwargs)

    def enqueue_many(self, arguments: Iterable[Mapping[str, Any]]) -> list[int]:
        """Add a job for each set of arguments, or none at all. Returns their ids in that order."""
        from jobs.store.insert import enqueue_many

        return enqueue_many(self._handler, self._call, arguments)

    async def aenqueue_many(self, arguments: Iterable[Mapping[str, Any]]) -> list[int]:
        return await sync_to_async(self.enqueue_many)(arguments)


class Handler(Enqueuer[P], Generic[P, R]):
    """A registered function. Calling it runs it here and now, outside any job."""

    def __init__(self, function: Callable[P, R], name: str, options: Options) -> None:
        update_wrapper(self, function, updated=())
        super().__init__(self, Call())
        self.function = function
        self.name = label(name, "name")
        self.names = (self.name, *options.former_names)
        self.options = options
        self.signature = Signature(name, function)
        self.body = _synchronous(function)
        self.verifier: Verifier | None = None

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<Handler {self.name}>"

    @overload
    def verify(self, check: Check, /) -> Check: ...
    @overload
    def verify(
        self, /, *, every: Duration = 10, within: Duration = 600
    ) -> Callable[[Check], Check]: ...
    def verify(self, check: Any = None, /, *, every: Duration = 10, within: Duration = 600) -> Any:
        """Register a check, taking the handler's arguments, that says whether the effect exists."""

        def register(check: Check) -> Check:
            pause, window = seconds(every, "every"), seconds(within, "within")
            self.verifier = Verifier(_decisive(check), pause, window)
            return check

        return register if check is None else register(check)

    def problems(self) -> Iterator[str]:
        """Mistakes in the declaration, for the system checks."""
        options = self.options
        if options.queue not in registry.queue_names():
            yield (
                f"The handler {self.name} is on the queue {options.queue!r}, which is not declared."
                f' Add jobs.queue("{options.queue}") to a handlers module.'
            )
        for option in ("once_per", "group_by"):
            for name in getattr(options, option) or ():
                if name not in self.signature.parameters:
                    yield f"{option} of {self.name} names {name!r}, which is not an argument of it."
        if options.atomic and self.verifier:
            yield f"{self.name} is atomic, so its commit is its proof. Remove its verify check."
        if self.verifier and (misfit := self.signature.misfit(self.verifier.check)):
            yield f"The verify check of {self.name} must take the handler's arguments: {misfit}."
        if inspect.isgeneratorfunction(self.function) or inspect.isasyncgenfunction(self.function):
            yield f"{self.name} is a generator, so calling it would do nothing. Remove its yield."


@overload
def handler(function: Callable[P, R], /) -> Handler[P, R]: ...
@overload
def handler(
    *, name: str | None = None, **options: Unpack[HandlerOptions]
) -> Callable[[Callable[P, R]], Handler[P, R]]: ...
def handler(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    **options: Unpack[HandlerOptions],
) -> Any:
    """Register a function as a handler, under `module.function` unless it is given a name."""

    def register(function: Callable[P, R]) -> Handler[P, R]:
        if not callable(function):
            raise TypeError(f"@jobs.handler takes its options by name, such as name={function!r}.")
        new = Handler(function, name or _path(function), Options.clean(options))
        for known_as in new.names:
            if (first := registry.handlers.setdefault(known_as, new)) is not new:
                registry.conflicts.append(
                    f"The handler name {known_as!r} is used by both {_path(first.function)}"
                    f" and {_path(function)}. Give one of them another name=."
                )
        return new

    return register if function is None else register(function)


def _path(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__name__}"


def _synchronous(function: Callable[..., Any]) -> Callable[..., Any]:
    is_async = iscoroutinefunction(function) or iscoroutinefunction(inspect.unwrap(function))
    return blocking(function) if is_async else function


def _decisive(check: Callable[..., Any]) -> Callable[..., bool]:
    """The check, with its answer weighed inside the call: a queryset runs its query only then."""
    call = _synchronous(check)

    @wraps(check)
    def ask(*args: Any, **kwargs: Any) -> bool:
        answer = call(*args, **kwargs)
        if inspect.isawaitable(answer):
            raise TypeError("The check returned an awaitable, which is no answer. Await it.")
        return bool(answer)

    return ask
