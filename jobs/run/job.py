"""The job that a handler is running, as `jobs.current()` shows it."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import msgspec
from asgiref.sync import AsyncToSync

from jobs.declare import payload, registry
from jobs.errors import PermanentError
from jobs.redaction import scrub
from jobs.store import journal
from jobs.values import label

if TYPE_CHECKING:
    from jobs.run.outcomes import Outcome

P = ParamSpec("P")
R = TypeVar("R")

MAX_LINE = 4000

running: ContextVar["RunningJob | None"] = ContextVar("running", default=None)


@dataclass(frozen=True)
class NothingToDo:
    """Return it from a handler that found no work. The job succeeds, and is counted apart."""

    reason: str = ""


class Stop(Enum):
    """Why a running handler is told to stop."""

    TIMEOUT = auto()
    CANCEL = auto()
    SHUTDOWN = auto()
    LEASE = auto()
    # It is slow, and other atomic jobs were waiting to share its commit.
    REPLAY = auto()


class Past(msgspec.Struct, frozen=True):
    """What is unusual about a claimed job. Times are in seconds from the claim."""

    attempts: int = 0
    forgiven: int = 0
    has_run: bool = False
    was_cut_short: bool = False
    in_cancelled_flow: bool = False
    expires_in: float | None = None
    confirm_in: float | None = None


class RunningJob(msgspec.Struct, dict=True, eq=False):
    """A job from its claim to its report."""

    # As the claim returns them, in the order of its columns.
    turn: int
    id: int
    hand: int
    handler: str
    # None if they are too large to come with the batch.
    stored_arguments: str | None
    waited: float
    group: str | None
    flow_id: int | None
    trace: str | None
    # Only on the last job of a claim: where the next claim starts.
    position: str | None
    # `Past` as JSON, or None if nothing is unusual.
    stored_past: str | None

    lease_id: int = 0
    worker: str = ""
    started: float = 0
    interrupt_at: float = 0
    seconds: float = 0
    result: str | None = None
    outcome: "Outcome | None" = None
    stop: Stop | None = None
    # Ends an async handler, which runs on another thread.
    abort: Callable[[], object] | None = None
    lines: deque[str] | None = None
    new_progress: dict[str, Any] | None = None
    # The atomic jobs before it are being replayed, and commit without it.
    ends_commit: bool = False

    @property
    def attempt(self) -> int:
        """1 on the first run. Waiting, and the death of a worker, do not add to it."""
        return self.past.attempts + 1

    @property
    def max_attempts(self) -> int:
        """The number of the last attempt."""
        return registry.handlers[self.handler].options.max_attempts + self.past.forgiven

    @property
    def is_cancelled(self) -> bool:
        """Whether the handler should stop. If it returns after that, the job has not succeeded."""
        return self.stop is not None

    @cached_property
    def results(self) -> list[Any]:
        """The results of the `after` jobs, in order, with None for any that did not succeed."""
        return _on_runner(journal.results_before, self.id)

    @cached_property
    def failures(self) -> dict[int, str]:
        """The errors of the `after` jobs that did not succeed, by job id."""
        return _on_runner(journal.failures_before, self.id)

    def progress(self, done: float, total: float | None = None, note: str = "") -> None:
        """Say how far the work is. It is cheap to call often."""
        payload.check([done, total], ())
        self.new_progress = {
            "done": done if isinstance(done, int) else float(done),
            "total": total if total is None or isinstance(total, int) else float(total),
            "note": scrub(str(note), MAX_LINE),
        }

    def log(self, line: str, *, level: str = "INFO") -> None:
        """Keep a line with this attempt, whatever the logging configuration."""
        if self.lines is None:
            self.lines = deque(maxlen=2000)
        moment = time.strftime("%H:%M:%S", time.gmtime())
        self.lines.append(f"{moment} {level} {scrub(str(line), MAX_LINE)}\n")

    def step(self, name: str, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Call a function and save its JSON result. A later attempt gets that without the call."""
        name = label(name, "step's name")
        if name not in self._steps:
            self._save_step(name, function(*args, **kwargs))
        return self._steps[name]  # type: ignore[no-any-return]

    async def astep(
        self, name: str, function: Callable[P, Awaitable[R]], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """`step` for a coroutine function."""
        name = label(name, "step's name")
        if name not in self._steps:
            self._save_step(name, await function(*args, **kwargs))
        return self._steps[name]  # type: ignore[no-any-return]

    def forget_steps(self, *names: str) -> None:
        """Make these steps, or all of them, run again."""
        _on_runner(journal.forget_steps, self.id, [label(name, "step's name") for name in names])
        self._steps = _on_runner(journal.steps, self.id)

    @cached_property
    def past(self) -> Past:
        return msgspec.json.decode(self.stored_past, type=Past) if self.stored_past else Past()

    def afresh(self) -> "RunningJob":
        """The job as it was claimed."""
        return RunningJob(
            *msgspec.structs.astuple(self)[: self.__struct_fields__.index("lease_id")]
        )

    def take_entry(self) -> journal.Entry | None:
        """What has not been written yet. The handler's thread may be adding more."""
        progress, self.new_progress = self.new_progress, None
        lines = [self.lines.popleft() for _ in range(len(self.lines))] if self.lines else []
        if not lines and progress is None:
            return None
        return journal.Entry(self.id, self.attempt, "".join(lines), progress)

    @cached_property
    def _steps(self) -> dict[str, Any]:
        return _on_runner(journal.steps, self.id) if self.past.has_run else {}

    def _save_step(self, name: str, value: object) -> None:
        try:
            result = payload.dump(value)
        except payload.NotJson as fault:
            raise PermanentError(f"The result of the step {name!r} {fault}.") from None
        self._steps[name] = _on_runner(journal.save_step, self.id, self.lease_id, name, result)


def _on_runner(query: Callable[..., R], *args: object) -> R:
    """Make a brief query on the job's own connection, even from an async handler's event loop."""
    runner = getattr(AsyncToSync.executors, "current", None)
    if runner and asyncio._get_running_loop():
        return runner.submit(query, *args).result()  # type: ignore[no-any-return]
    return query(*args)


def current() -> RunningJob:
    """The job whose handler is running."""
    job = running.get()
    if job is None:
        raise LookupError("jobs.current() works only inside a handler that runs as a job.")
    return job
