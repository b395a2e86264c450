"""Where workers find this app's jobs. Each is defined beside its subject."""

import jobs
from webhooks.conf import conf
from webhooks.forwarding import forward
from webhooks.google.sync import acknowledge
from webhooks.processing import process_notification
from webhooks.pruning import prune_payloads
from webhooks.reconciling.backfills import backfill
from webhooks.reconciling.history import read_history
from webhooks.reconciling.imports import import_batch
from webhooks.reconciling.rechecks import confirm_claim, recheck
from webhooks.reconciling.rounds import reconcile_all

__all__ = [
    "acknowledge",
    "backfill",
    "confirm_claim",
    "forward",
    "import_batch",
    "process_notification",
    "prune_payloads",
    "read_history",
    "recheck",
    "reconcile_all",
]

jobs.schedule(reconcile_all, every=conf().RECONCILE_EVERY)
jobs.schedule(prune_payloads, cron="17 3 * * *")
