"""What `--wait` waits for."""

import contextlib
import time
from collections.abc import Callable, Sequence

from django.db.models import F, Q, QuerySet
from django.utils import timezone

import jobs
from jobs.models import Job
from webhooks import queues
from webhooks.models import Change, Notification, Origin, Source, Subscription

_SPEAK_EVERY = 10


class Watch:
    """Follows the jobs and changes of some sources from this moment on."""

    def __init__(self, sources: Sequence[Source], origins: Sequence[Origin]) -> None:
        self.sources, self.origins, self.since = sources, origins, timezone.now()

    def wait(self, say: Callable[[str], None]) -> None:
        with contextlib.ExitStack() as stack:
            if not all(map(jobs.has_worker, (queues.NOTIFICATIONS, queues.STORES))):
                stack.enter_context(jobs.workers([queues.NOTIFICATIONS, queues.STORES]))
            speak_at = time.monotonic() + _SPEAK_EVERY
            left = self._jobs().filter(finished_at=None)
            while oldest := left.order_by("pk").first():
                if time.monotonic() > speak_at:
                    say(f"Jobs left: {left.count()}. {oldest}: {jobs.explain(oldest)}")
                    speak_at += _SPEAK_EVERY
                time.sleep(0.2)

    def changes(self) -> int:
        return Change.objects.filter(
            subscription__source__in=self.sources,
            origin__in=self.origins,
            created_at__gte=self.since,
        ).count()

    def failures(self) -> list[str]:
        failed = self._jobs().filter(state="failed", finished_at__gte=self.since)
        return [f"{job.group or job.handler}: {job.error}" for job in failed]

    def refused_rechecks(self) -> dict[str, str]:
        """Lookups that the store refused, which fail no job."""
        asked = Subscription.objects.filter(source__in=self.sources, checked_at__gte=self.since)
        refused = asked.exclude(check_error="")
        return dict(refused.values_list("original_transaction_id", "check_error"))

    def _jobs(self) -> QuerySet[Job]:
        """Live deliveries since the start are left out, or a busy app's wait would never end."""
        groups = [queues.group(each, env) for each in self.sources for env in each.environments]
        waiting = Notification.objects.filter(source__in=self.sources, processed_at=None)
        ours = waiting.exclude(origin=Origin.LIVE, received_at__gt=self.since).with_job()
        of_notifications = Q(pk__in=ours.values_list(F("job_id")))
        return Job.objects.filter(Q(queue=queues.STORES, group__in=groups) | of_notifications)
