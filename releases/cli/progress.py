"""Follows releases on the terminal while workers do the work."""

import time
from collections.abc import Callable, Collection

from django.db.models import Q

import jobs
from jobs.cli import printable
from jobs.models import Job
from releases.cli import display
from releases.handlers import reconciling
from releases.handlers.stage import own_jobs
from releases.models import Event, Release, Submission

MOST_RELEASES_IN_DETAIL = 5
POLL_SECONDS = 0.3


def newest_job_id() -> int:
    """Take it before enqueuing what `Progress.wait` is to wait for."""
    return Job.objects.values_list("pk", flat=True).order_by("pk").last() or 0


class Progress:
    """Says each step of a few releases, or a running count of many."""

    def __init__(self, release_ids: Collection[int], say: Callable[[str], None]) -> None:
        self._releases = Release.objects.filter(pk__in=release_ids)
        self._submissions = Submission.objects.filter(release__in=release_ids)
        self._is_detailed = len(release_ids) <= MOST_RELEASES_IN_DETAIL
        self._say = say
        self._events = Event.objects.filter(release__in=release_ids)
        self._told = set(self._events.values_list("pk", flat=True) if self._is_detailed else [])
        self._last: dict[object, str] = {}

    def wait(self, *, after_job: int, has_own_workers: bool) -> None:
        """Return when their jobs are done, or when no worker can take any that is left.

        Reads and requests are in no flow, so they are looked for among the ids past `after_job`.
        """
        ids = list(self._submissions.values_list("pk", flat=True))
        asked = own_jobs().filter(pk__gt=after_job, arguments__submission_id__in=ids)
        asked_ids = list(asked.values_list("pk", flat=True))
        while open_jobs := self._open_jobs(asked_ids):
            self.tick()
            queues = {queue for queue, state in open_jobs if state != "waiting"}
            unserved = {one for one in queues if not has_own_workers and not jobs.has_worker(one)}
            if unserved:
                names = ", ".join(sorted(unserved))
                self._once("workers", f"No worker serves {names}. Start `jobs worker` to go on.")
                if unserved == queues:
                    return
            time.sleep(POLL_SECONDS)
        reconciling.notice_broken_jobs(self._submissions)
        self.tick()

    def tick(self) -> None:
        """Say whatever is new."""
        if not self._is_detailed:
            self._once("tally", display.tally(self._releases.values_list("state", flat=True)))
            return
        for event in self._events.exclude(pk__in=self._told).select_related("release__app"):
            self._told.add(event.pk)
            state = f"{event.get_state_display()}. " if event.state else ""
            self._line(
                f"{event.release} for {event.get_platform_display()}: {state}{event.message}"
            )
        for one in self._submissions.with_app().exclude(note="").defer("text"):
            self._once(one.pk, f"{one}: {one.note}")

    def _open_jobs(self, job_ids: list[int]) -> set[tuple[str, str]]:
        """The queues and states of these jobs and of the flows' jobs, where they are unfinished."""
        # A list, as no index serves a subquery inside an OR.
        flows = list(self._submissions.values_list("flow_id", flat=True))
        theirs = own_jobs().filter(Q(flow_id__in=flows) | Q(pk__in=job_ids))
        return set((theirs & Job.objects.unfinished()).values_list("queue", "state").distinct())

    def _once(self, subject: object, text: str) -> None:
        if self._last.get(subject) != text:
            self._last[subject] = text
            self._line(text)

    def _line(self, text: str) -> None:
        self._say(printable(f"{time.strftime('%H:%M:%S')} {text}"))
