"""django-rq with SimpleWorker, which does not fork for each job, and no stored results."""

import django_rq
from django.core.management import call_command

from benchmarks.workload import tasks
from benchmarks.workload.producer import Producer


def work():
    call_command("rqworker", worker_class="rq.worker.SimpleWorker", verbosity=0)


class Peer(Producer):
    def __init__(self):
        self.queue = django_rq.get_queue(commit_mode="auto")

    def enqueue(self, task, number):
        self.queue.enqueue(getattr(tasks, task), number, result_ttl=0)

    def enqueue_many(self, task, count):
        function = getattr(tasks, task)
        self.queue.enqueue_many(
            [self.queue.prepare_data(function, (n,), result_ttl=0) for n in range(count)]
        )

    def is_drained(self):
        started = self.queue.started_job_registry.get_job_count(cleanup=False)
        return not (self.queue.count or started)
