"""The enqueueing side of a job system. peers/node/producer.mjs is its twin."""

import time
from abc import ABC, abstractmethod

from .tasks import microseconds


class Producer(ABC):
    @abstractmethod
    def enqueue(self, task: str, number: int) -> None: ...

    @abstractmethod
    def is_drained(self) -> bool:
        """Whether the system's own store has no job waiting, running or unacknowledged."""

    def enqueue_many(self, task: str, count: int) -> None:
        for number in range(count):
            self.enqueue(task, number)

    def time_one_by_one(self, task: str, count: int) -> float:
        started = time.perf_counter()
        for number in range(count):
            self.enqueue(task, number)
        return time.perf_counter() - started

    def time_many(self, task: str, count: int) -> float:
        started = time.perf_counter()
        self.enqueue_many(task, count)
        return time.perf_counter() - started

    def send_pings(self, count: int, gap: float) -> None:
        for _ in range(count):
            time.sleep(gap)
            self.enqueue("ping", microseconds())
