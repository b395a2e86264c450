"""The judges by name. A host adds its own with `@tournaments.judge` in an app's `judges.py`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, overload

from django.core.exceptions import ImproperlyConfigured

import jobs
from tournaments.conf import QUEUE
from tournaments.errors import InputError, quote
from tournaments.judges.verdicts import Contestant, Verdict

Function = TypeVar("Function", bound=Callable[..., Verdict | Contestant | str])


@dataclass(frozen=True, slots=True)
class Judge:
    name: str
    function: Callable[..., Any]
    queue: str = QUEUE
    both_orders: bool = False
    instant: bool = False
    takes_criterion: bool = False
    indicator: str = ""  # The one that a market judge compares.
    check: Callable[[], None] | None = None  # Raises InputError if the judge cannot be used.

    @property
    def description(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n")[0]

    def decide(self, left: Contestant, right: Contestant, criterion: str) -> Verdict:
        """Call the function once, and make a Verdict of whatever it may return."""
        extra = {"criterion": criterion} if self.takes_criterion else {}
        answer = self.function(left, right, **extra)
        if isinstance(answer, Verdict):
            return answer
        if answer is left or answer is right:
            return Verdict("left" if answer is left else "right")
        if answer in ("left", "right", "tie"):
            return Verdict(answer)
        raise jobs.PermanentError(
            f"The judge {self.name!r} returned {quote(answer)}. It must return one of the two "
            "entrants, 'left', 'right', 'tie' or a Verdict."
        )


_judges: dict[str, Judge] = {}


@overload
def judge(function: Function, /) -> Function: ...
@overload
def judge(
    *, name: str = ..., queue: str = ..., both_orders: bool = ..., instant: bool = ...
) -> Callable[[Function], Function]: ...
def judge(
    function: Function | None = None,
    /,
    *,
    name: str = "",
    queue: str = QUEUE,
    both_orders: bool = False,
    instant: bool = False,
) -> Function | Callable[[Function], Function]:
    """Register `function(left, right)`, or `function(left, right, criterion)`, as a judge.

    `instant` promises a pure function that takes microseconds. Its verdicts are stored a round
    at a time, and one that is lost before then is worked out again.
    """

    def decorate(function: Function) -> Function:
        takes_criterion = "criterion" in inspect.signature(function).parameters
        called = name or function.__name__
        register(Judge(called, function, queue, both_orders, instant, takes_criterion))
        return function

    return decorate(function) if function else decorate


def register(new: Judge) -> None:
    if new.name in _judges:
        raise ImproperlyConfigured(
            f"Two judges are called {new.name!r}, in {_judges[new.name].function.__module__} "
            f"and {new.function.__module__}. Give one another name."
        )
    if inspect.iscoroutinefunction(new.function):
        raise ImproperlyConfigured(f"The judge {new.name!r} must be a plain function, not async.")
    _judges[new.name] = new


def all_judges() -> list[Judge]:
    return list(_judges.values())


def find_judge(name: str) -> Judge:
    if name not in _judges:
        raise InputError(f"No judge is called {quote(name)}. Choose from {', '.join(_judges)}.")
    return _judges[name]


def name_of(function: Callable[..., Any]) -> str:
    for each in _judges.values():
        if each.function is function:
            return each.name
    raise InputError(f"{function!r} is not a judge. Decorate it with @tournaments.judge.")
