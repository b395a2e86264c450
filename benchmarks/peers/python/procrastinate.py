"""Procrastinate, with eight jobs at a time on uvloop. Empty handlers stay off its threads."""

import procrastinate
import psycopg
import uvloop

from benchmarks.workload import tasks
from benchmarks.workload.producer import Producer

from . import DATABASE_URL

app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=DATABASE_URL, max_size=9))


@app.task(name="empty")
async def empty(number):
    tasks.empty(number)


@app.task(name="ping")
async def ping(number):
    tasks.ping(number)


app.task(name="row")(tasks.row)


def work():
    async def run():
        async with app.open_async():
            await app.run_worker_async(concurrency=8)

    uvloop.run(run())


class Peer(Producer):
    def __init__(self):
        self.db = psycopg.connect(DATABASE_URL, autocommit=True)
        app.connector = app.job_manager.connector = procrastinate.SyncPsycopgConnector(
            conninfo=DATABASE_URL
        )
        app.open()
        app.schema_manager.apply_schema()

    def enqueue(self, task, number):
        app.tasks[task].defer(number=number)

    def enqueue_many(self, task, count):
        app.tasks[task].batch_defer(*({"number": number} for number in range(count)))

    def is_drained(self):
        unfinished = "SELECT FROM procrastinate_jobs WHERE status IN ('todo', 'doing') LIMIT 1"
        return not self.db.execute(unfinished).rowcount
