"""`jobs worker`: check its options, and supervise workers until it is told to stop."""

import logging
import os
import signal
import sys
import threading
from argparse import Namespace
from typing import Any

from django.core import checks
from django.core.management.base import CommandError
from django.utils import autoreload

from jobs import conf, db, upkeep
from jobs.declare import registry
from jobs.management import reloading
from jobs.operate import health
from jobs.store import declarations
from jobs.worker.process import prepare
from jobs.worker.supervisor import Plan, Supervisor

logger = logging.getLogger("jobs")


def run(options: Namespace) -> None:
    plan = _plan(options)
    if options.reload:
        reloading.run(lambda: _supervise(plan))
        return
    if options.until_stdin_closes:
        threading.Thread(target=_stop_when_stdin_closes, daemon=True).start()
    _supervise(plan)


def _plan(options: Namespace) -> Plan:
    declared = registry.queue_names()
    for queue in options.queues:
        if queue not in declared:
            hint = registry.advice(queue, declared, f"These are: {', '.join(declared)}.")
            raise CommandError(f"The queue {queue!r} is not declared. {hint}")
    processes = _chosen(options.processes, conf.setting("PROCESSES"))
    threads = _chosen(options.threads, conf.setting("THREADS"))
    grace = _chosen(options.grace, conf.duration("SHUTDOWN_GRACE").total_seconds())
    max_memory = _chosen(options.max_memory, conf.setting("MAX_MEMORY_MB"))
    if not (1 <= processes <= 256 and 1 <= threads <= 2000):
        raise CommandError("--processes takes 1 to 256, and --threads 1 to 2,000.")
    if not 0 <= grace < 10**6:
        raise CommandError("--grace takes a number of seconds from 0 up.")
    if not max_memory > 0:
        raise CommandError("--max-memory takes a number of megabytes above 0.")
    queues = list(dict.fromkeys(options.queues)) or declared
    return Plan(queues, processes, threads, grace, max_memory, options.burst)


def _chosen(option: Any, setting: Any) -> Any:
    return setting if option is None else option


def _supervise(plan: Plan) -> None:
    autoreload.raise_last_exception()
    # Even with --skip-checks: a duplicate name would send jobs to the wrong function.
    if errors := [found for found in checks.run_checks(tags=["jobs"]) if found.is_serious()]:
        raise CommandError("\n".join(error.msg for error in errors))
    prepare()
    try:
        declarations.add_missing()
        if stale := declarations.unpublished():
            logger.warning("Until `migrate` runs, the stored rules apply to %s.", ", ".join(stale))
    except db.TRANSIENT:  # The workers wait for the database to come back.
        if plan.burst:
            raise
    upkeep.discard_connections()
    logger.info("Serving %s with %d processes.", ", ".join(plan.queues), plan.processes)
    Supervisor(plan).run()
    if plan.burst:
        for queue, handler in health.unknown_handlers(plan.queues, registry.handlers):
            logger.warning(
                "Jobs of %s stay in %s: this worker has no such handler.", handler, queue
            )


def _stop_when_stdin_closes() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
