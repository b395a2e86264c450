"""Sizing batches by time: quick jobs go in bulk to one thread, slow ones singly to all."""

from dataclasses import dataclass

BATCH_SECONDS = 0.02
MAX_BATCH = 1000
MEMORY = 0.9


@dataclass
class Pace:
    """Fading sums over the batches that one queue ran lately."""

    jobs: float = 0
    # Inside handlers. A batch's own cost, such as a commit, is no reason to make batches smaller.
    handler_seconds: float = 0
    seconds: float = 0
    cpu_seconds: float = 0

    def observe(self, durations: list[float], seconds: float, cpu_seconds: float) -> None:
        self.jobs = self.jobs * MEMORY + len(durations)
        self.handler_seconds = self.handler_seconds * MEMORY + sum(durations)
        self.seconds = self.seconds * MEMORY + seconds
        self.cpu_seconds = self.cpu_seconds * MEMORY + cpu_seconds

    def stall(self, jobs: int, seconds: float) -> None:
        """A batch overran, so what came before it no longer tells what comes next."""
        self.jobs, self.handler_seconds = jobs, seconds
        self.seconds, self.cpu_seconds = seconds, 0

    @property
    def size(self) -> int:
        """Jobs per batch. It grows with the evidence, so one quick job proves little."""
        fitting = BATCH_SECONDS * self.jobs / max(self.handler_seconds, 1e-9)
        return max(1, int(min(fitting, MAX_BATCH, 8 * self.jobs)))

    def width(self, threads: int) -> int:
        """Batches at once. Threads overlap waiting; for computing, they only fight over the GIL."""
        return max(1, int(min(threads, self.seconds / max(self.cpu_seconds, 1e-9) / 2.5)))
