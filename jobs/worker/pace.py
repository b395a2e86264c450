"""Sizing batches by time: quick jobs go in bulk to one thread, slow ones singly to all."""

from dataclasses import dataclass

BATCH_SECONDS = 0.02
MAX_BATCH = 2500
# Jobs that take this long on average get every thread.
SLOW_JOB = 0.01
# Quicker ones get threads as far as they wait rather than compute. Waiting for the GIL looks the
# same, so more threads would always seem to call for more. Hence that is measured on a batch that
# runs alone, this often. A probe of slow jobs idles many threads, so it is repeated less.
PROBE_EVERY, PROBE_SLOW_EVERY = 1.0, 30.0


@dataclass
class Pace:
    """Fading sums over the batches that one queue ran lately."""

    jobs: float = 0
    # Inside handlers. A batch's own cost, such as a commit, is no reason to make batches smaller.
    seconds: float = 0
    cpu_seconds: float = 0
    alone_seconds: float = 0
    alone_cpu_seconds: float = 0
    probe_at: float = 0

    def observe(self, durations: list[float], cpu_seconds: float) -> None:
        self.jobs = self.jobs * 0.9 + len(durations)
        self.seconds = self.seconds * 0.9 + sum(durations)
        self.cpu_seconds = self.cpu_seconds * 0.9 + cpu_seconds

    def observe_alone(self, seconds: float, cpu_seconds: float, now: float) -> None:
        """Before `observe`, for a batch that had no other beside it."""
        is_confirmed = self._is_slow and seconds > SLOW_JOB
        if self._is_slow:  # The crowd may have been to blame, so this batch decides afresh.
            self.jobs = self.seconds = self.cpu_seconds = 0
            self.alone_seconds = self.alone_cpu_seconds = 0
        self.alone_seconds = self.alone_seconds / 2 + seconds
        self.alone_cpu_seconds = self.alone_cpu_seconds / 2 + cpu_seconds
        self.probe_at = now + (PROBE_SLOW_EVERY if is_confirmed else PROBE_EVERY)

    def stall(self, durations: list[float], now: float) -> None:
        """A batch overran, so what came before it no longer tells what comes next."""
        self.observe_alone(sum(durations), 0, now)
        self.jobs, self.seconds, self.cpu_seconds = max(len(durations), 1), sum(durations), 0

    @property
    def size(self) -> int:
        """Jobs per batch. It grows with the evidence, so one quick job proves little."""
        fitting = BATCH_SECONDS * self.jobs / max(self.seconds, 1e-9)
        return max(1, int(min(fitting, MAX_BATCH, 8 * self.jobs)))

    def width(self, threads: int, now: float) -> int:
        """Batches at once."""
        may_wait_for_gil = self.seconds < 2 * threads * self.cpu_seconds
        if now >= self.probe_at and (may_wait_for_gil or not self._is_slow):
            return 1
        if self._is_slow:
            return threads
        idleness = self.alone_seconds / max(self.alone_cpu_seconds, 1e-9)
        return max(1, int(min(threads, idleness / 2.5)))

    @property
    def _is_slow(self) -> bool:
        return self.seconds > SLOW_JOB * self.jobs
