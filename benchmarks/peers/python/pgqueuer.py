"""PgQueuer on asyncpg and uvloop, in batches of 1,000."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, Queries, QueueManager

from benchmarks.workload import tasks
from benchmarks.workload.producer import Producer

from . import DATABASE_URL


def work():
    async def run():
        manager = QueueManager(Queries(AsyncpgDriver(await asyncpg.connect(DATABASE_URL))))
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(4))

        @manager.entrypoint("empty")
        async def empty(job):
            tasks.empty(int(job.payload))

        @manager.entrypoint("row")
        async def row(job):
            await asyncio.to_thread(tasks.row, int(job.payload))

        @manager.entrypoint("ping")
        async def ping(job):
            tasks.ping(int(job.payload))

        await manager.run(batch_size=1000)

    uvloop.run(run())


class Peer(Producer):
    def __init__(self):
        self.wait = uvloop.new_event_loop().run_until_complete
        self.db = self.wait(asyncpg.connect(DATABASE_URL))
        self.queries = Queries(AsyncpgDriver(self.db))
        self.wait(self.queries.install())

    def enqueue(self, task, number):
        self.wait(self.queries.enqueue(task, b"%d" % number))

    def enqueue_many(self, task, count):
        payloads = [b"%d" % number for number in range(count)]
        self.wait(self.queries.enqueue([task] * count, payloads, [0] * count))

    def is_drained(self):
        return not self.wait(self.db.fetchval("SELECT EXISTS (SELECT FROM pgqueuer)"))
