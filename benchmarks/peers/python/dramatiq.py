"""Dramatiq on Redis: four threads and a prefetch of 1,000."""

import os
import signal

os.environ["dramatiq_queue_prefetch"] = "1000"  # noqa: SIM112 (Dramatiq's spelling)

import dramatiq
import redis
from dramatiq.brokers.redis import RedisBroker

from benchmarks.workload import tasks
from benchmarks.workload.producer import Producer

from . import REDIS_URL

broker = RedisBroker(client=redis.Redis.from_url(REDIS_URL))
ACTORS = {
    name: dramatiq.actor(getattr(tasks, name), broker=broker) for name in ("empty", "row", "ping")
}


def work():
    broker.emit_after("process_boot")
    dramatiq.Worker(broker, worker_threads=4).start()
    while True:
        signal.pause()


class Peer(Producer):
    def enqueue(self, task, number):
        ACTORS[task].send(number)

    def is_drained(self):
        return not broker.client.exists("dramatiq:default.msgs")
