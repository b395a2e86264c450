"""Time work at two sizes, to see that its cost grows no faster than it does."""

from collections.abc import Callable

from .scenario import Bench

FACTOR = 8


def at_two_sizes(bench: Bench, work: str, size: int, seconds: Callable[[int], float]) -> None:
    """Record the rate of `seconds(count)` at `size` and at an eighth of it."""
    large = bench.size(size, quick=max(size // 50, 2 * FACTOR))
    names = {count: f"{work}, {count:,}" for count in (large // FACTOR, large)}
    for _ in bench.repeats:
        for count, name in names.items():
            bench.record(name, count / seconds(count), unit="jobs/s")
    bench.compare(names[large], work=names[large // FACTOR], must=0.6)
