import resource
import sys
import time
import tracemalloc
from contextlib import contextmanager

import psutil
import pytest

# Ten times the input costs a hundred times as much where growth is quadratic.
MOST_GROWTH = 35


@contextmanager
def capped(megabytes=64, cpu_seconds=5):
    """The block gets this much more memory and no more, and must not compute for long."""
    if sys.platform != "linux":
        pytest.skip("The memory cap needs Linux")
    before, began = resource.getrlimit(resource.RLIMIT_DATA), time.thread_time()
    cap = psutil.Process().memory_info().data + (megabytes << 20)
    resource.setrlimit(resource.RLIMIT_DATA, (cap, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
    assert time.thread_time() - began < cpu_seconds


def assert_proportional(prepare, usual):
    """`prepare(size)` returns the call to measure, by CPU time and by Python's peak memory."""
    small, large = (_cost(prepare(size)) for size in (usual, 10 * usual))
    assert large[0] < MOST_GROWTH * small[0], "time"
    assert large[1] < 20 * small[1], "memory"


def _cost(call):
    times = []
    for _ in range(2):
        began = time.process_time()
        call()
        times.append(time.process_time() - began)
    tracemalloc.start()
    try:
        call()
        return max(min(times), 0.001), max(tracemalloc.get_traced_memory()[1], 50_000)
    finally:
        tracemalloc.stop()


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path
