"""Sizing batches by time: quick jobs go in bulk to one thread, slow ones singly to all."""

from dataclasses import dataclass

BATCH_SECONDS = 0.015
MAX_BATCH = 1000
MEMORY = 0.9


@dataclass
class Pace:
    """Fading sums over the batches that one queue ran lately."""

    jobs: float = 0
    seconds: float = 0
    cpu_seconds: float = 0

    def observe(self, jobs: int, seconds: float, cpu_seconds: float) -> None:
        self.jobs = self.jobs * MEMORY + jobs
        self.seconds = self.seconds * MEMORY + seconds
        self.cpu_seconds = self.cpu_seconds * MEMORY + cpu_seconds

    def stall(self, jobs: int, seconds: float) -> None:
        """A batch overran, so what came before it no longer tells what comes next."""
        self.jobs, self.seconds, self.cpu_seconds = jobs, seconds, 0

    @property
    def size(self) -> int:
        """Jobs per batch. It grows with the evidence, so one quick job proves little."""
        fitting = BATCH_SECONDS * self.jobs / self.seconds if self.seconds else 1
        return max(1, int(min(fitting, MAX_BATCH, 8 * self.jobs)))

    def width(self, threads: int) -> int:
        """Batches at once. Threads overlap waiting; for computing, they only fight over the GIL."""
        if not self.cpu_seconds:
            return threads
        return max(1, min(threads, int(self.seconds / self.cpu_seconds / 2)))
