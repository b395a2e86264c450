"""What `--wait` waits for."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence

from django.db.models import F, Q, QuerySet
from django.utils import timezone

import jobs
from jobs.models import Job, State
from webhooks import queues
from webhooks.models import Change, Notification, Origin, Source, Subscription

_SPEAK_EVERY = 10
_OPEN = (State.PENDING, State.WAITING, State.UNCONFIRMED)
_QUEUES = (queues.NOTIFICATIONS, queues.STORES)


class Watch:
    """Follows the jobs and changes of some sources from this moment on.

    Jobs are found by flow, id and key. No index would find them by queue or group.
    """

    def __init__(self, sources: Sequence[Source], origins: Sequence[Origin]) -> None:
        self.sources, self.origins, self.since = sources, origins, timezone.now()
        self._flow_id = 0
        self._joined: list[int] = []

    @contextlib.contextmanager
    def starting(self, name: str) -> Iterator[None]:
        """Follow the jobs that the block enqueues, and those that they enqueue."""
        with jobs.flow(f"webhooks.{name}") as flow:
            self._flow_id = flow.pk
            yield

    def join(self, reads: Sequence[Job]) -> None:
        """Follow those too that were under way already, and so are not in the flow."""
        self._joined += [job.pk for job in reads if job.is_duplicate]

    def wait(self, say: Callable[[str], None]) -> None:
        with contextlib.ExitStack() as stack:
            if not all(map(jobs.has_worker, _QUEUES)):
                stack.enter_context(jobs.workers(_QUEUES))
            speak_at = time.monotonic() + _SPEAK_EVERY
            while job := self._next_unfinished():
                if time.monotonic() > speak_at:
                    say(f"Jobs left: {self._jobs(*_OPEN).count()}. {job}: {jobs.explain(job)}")
                    speak_at += _SPEAK_EVERY
                time.sleep(0.2)

    def changes(self) -> int:
        return Change.objects.filter(
            subscription__source__in=self.sources,
            origin__in=self.origins,
            created_at__gte=self.since,
        ).count()

    def failures(self) -> list[str]:
        failed = self._jobs(State.FAILED).filter(finished_at__gte=self.since)
        return [f"{job.group or job.handler}: {job.error}" for job in failed]

    def refused_rechecks(self) -> dict[str, str]:
        """Lookups that the store refused, which fail no job."""
        asked = Subscription.objects.filter(source__in=self.sources, checked_at__gte=self.since)
        refused = asked.exclude(check_error="")
        return dict(refused.values_list("original_transaction_id", "check_error"))

    def _next_unfinished(self) -> Job | None:
        """Unordered, or PostgreSQL may walk all the ids in the hope of an early match."""
        if started := list(self._started().filter(state__in=_OPEN)[:1]):
            return started[0]
        return Job.objects.filter(pk__in=list(self._notification_jobs(_OPEN)[:1])).first()

    def _jobs(self, *states: str) -> QuerySet[Job]:
        of_notifications = Job.objects.filter(pk__in=list(self._notification_jobs(states)))
        return self._started().filter(state__in=states) | of_notifications

    def _started(self) -> QuerySet[Job]:
        """Without the host's handlers, which join the flow too."""
        ours = Q(flow_id=self._flow_id) | Q(pk__in=self._joined)
        return Job.objects.filter(ours, queue__in=_QUEUES)

    def _notification_jobs(self, states: Sequence[str]) -> "QuerySet[Notification, int]":
        """Live deliveries since the start are left out, or a busy app's wait would never end."""
        waiting = Notification.objects.filter(source__in=self.sources, processed_at=None)
        ours = waiting.exclude(origin=Origin.LIVE, received_at__gt=self.since).with_job()
        return ours.filter(Q(job_state__in=states)).values_list(F("job_id"), flat=True)
