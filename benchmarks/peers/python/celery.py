"""Celery on Redis: the solo pool, late acknowledgements, a prefetch of 64, no results."""

import redis
from celery import Celery

from benchmarks.workload import tasks
from benchmarks.workload.producer import Producer

from . import REDIS_URL

app = Celery(broker=REDIS_URL.replace("unix://", "redis+socket://"), fixups=[])
app.conf.update(task_acks_late=True, task_ignore_result=True, worker_prefetch_multiplier=64)
TASKS = {name: app.task(getattr(tasks, name), name=name) for name in ("empty", "row", "ping")}


def work():
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel=WARNING"]
    app.worker_main(["worker", "--pool=solo", "--concurrency=1", *quiet])


class Peer(Producer):
    def __init__(self):
        self.redis = redis.Redis.from_url(REDIS_URL)
        self.producer = app.producer_pool.acquire()

    def enqueue(self, task, number):
        TASKS[task].apply_async((number,), producer=self.producer)

    def is_drained(self):
        return not self.redis.exists("celery", "unacked")
