"""Sizing batches by time: quick jobs go in bulk to one thread, slow ones singly to all."""

from dataclasses import dataclass

BATCH_SECONDS = 0.02
MAX_BATCH = 1000
# Jobs that take this long on average get every thread.
SLOW_JOB = 0.01
# Quicker ones get threads as far as they wait rather than compute. Waiting for the GIL looks the
# same, so more threads would always seem to call for more. Hence that is measured on a batch that
# runs alone, this often.
PROBE_EVERY = 1.0


@dataclass
class Pace:
    """Fading sums over the batches that one queue ran lately."""

    jobs: float = 0
    # Inside handlers. A batch's own cost, such as a commit, is no reason to make batches smaller.
    seconds: float = 0
    alone_seconds: float = 0
    alone_cpu_seconds: float = 0
    probe_at: float = 0

    def observe(self, durations: list[float]) -> None:
        self.jobs = self.jobs * 0.9 + len(durations)
        self.seconds = self.seconds * 0.9 + sum(durations)

    def observe_alone(self, seconds: float, cpu_seconds: float, now: float) -> None:
        self.alone_seconds = self.alone_seconds / 2 + seconds
        self.alone_cpu_seconds = self.alone_cpu_seconds / 2 + cpu_seconds
        self.probe_at = now + PROBE_EVERY

    def stall(self, jobs: int, seconds: float, now: float) -> None:
        """A batch overran, so what came before it no longer tells what comes next."""
        self.jobs, self.seconds = jobs, seconds
        self.observe_alone(seconds, 0, now)

    @property
    def size(self) -> int:
        """Jobs per batch. It grows with the evidence, so one quick job proves little."""
        fitting = BATCH_SECONDS * self.jobs / max(self.seconds, 1e-9)
        return max(1, int(min(fitting, MAX_BATCH, 8 * self.jobs)))

    def width(self, threads: int, now: float) -> int:
        """Batches at once."""
        if self.seconds > SLOW_JOB * self.jobs:
            return threads
        if now >= self.probe_at:
            return 1
        idleness = self.alone_seconds / max(self.alone_cpu_seconds, 1e-9)
        return max(1, int(min(threads, idleness / 2.5)))
