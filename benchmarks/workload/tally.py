"""Count handler runs where the benchmark can read them, at well under a microsecond each.

Each process keeps an eight-byte count in a file named after its id, mapped into memory.
"""

import functools
import mmap
import os
import sys
from pathlib import Path


def count() -> None:
    _cell()[0] += 1


def runs_by_process(folder: Path) -> dict[int, int]:
    return {
        int(path.stem): int.from_bytes(path.read_bytes(), sys.byteorder)
        for path in folder.glob("*.runs")
    }


@functools.cache
def _cell() -> memoryview:
    path = Path(os.environ["BENCH_TALLY"], f"{os.getpid()}.runs")
    with path.open("a+b") as file:
        file.truncate(8)
        return memoryview(mmap.mmap(file.fileno(), 8)).cast("q")


os.register_at_fork(after_in_child=_cell.cache_clear)
