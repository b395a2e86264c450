"""A record of what really happened, kept in a file so that no database fault can change it.

Each line is one atomic append. Moments are on the machine's monotonic clock, which every process
shares and no skew moves.
"""

import functools
import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Self

# A job is the nth of its order. Ids would not do: a crash can reuse those of a rollback.
Ticket = tuple[int, int]


def note(*words: object) -> None:
    os.write(_file(), f"#{' '.join(map(str, words))}\n".encode())


def begin(order: int, n: int) -> str:
    """Note that a run starts, and return its name."""
    run = f"{os.getpid()}@{monotonic()}"
    note("began", run, order, n)
    return run


def end(run: str) -> str:
    note("ended", run, monotonic())
    return run


@functools.cache
def _file() -> int:
    return os.open(os.environ["CHAOS_WITNESS"], os.O_WRONLY | os.O_APPEND)


@dataclass(slots=True)
class Run:
    """One call of a handler. It was certainly running from `began` to `seen`."""

    name: str
    pid: int
    began: float
    seen: float
    is_complete: bool = False


@dataclass(frozen=True, slots=True)
class Receipt:
    """A producer saw its transaction commit."""

    kind: str
    opened: float
    committed: float


@dataclass
class Testimony:
    runs: dict[Ticket, list[Run]] = field(default_factory=lambda: defaultdict(list))
    receipts: dict[int, Receipt] = field(default_factory=dict)
    rolled_back: set[int] = field(default_factory=set)

    @classmethod
    def read(cls, path: Path) -> Self:
        self = cls()
        by_name: dict[str, Run] = {}
        # A writer that is killed can leave half a line, which the next line then continues.
        for line in path.read_text().splitlines():
            match line.rpartition("#")[2].split():
                case ["began", name, order, n]:
                    pid, moment = name.split("@")
                    by_name[name] = Run(name, int(pid), float(moment), float(moment))
                    self.runs[int(order), int(n)].append(by_name[name])
                case ["alive" | "ended" as what, name, moment]:
                    by_name[name].seen = float(moment)
                    by_name[name].is_complete = what == "ended"
                case ["committed", order, kind, opened, moment]:
                    self.receipts[int(order)] = Receipt(kind, float(opened), float(moment))
                case ["rolled-back", order]:
                    self.rolled_back.add(int(order))
        return self
