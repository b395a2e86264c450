"""Acting on one job, a selection, a failure group or everything that a search matches."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice
from typing import Any, ClassVar

from django import forms
from django.db.models import Count

import jobs
from jobs.admin.actions.base import Action
from jobs.admin.page import MAX_ID, as_id, cause_of
from jobs.admin.search import Search, among
from jobs.models import Job
from jobs.operate import failures
from jobs.ui.status import statuses
from jobs.values import Rate, counted

MAX_JOBS = 100_000


class OnJobs(Action):
    """The address names the jobs: by cause, by `all` and a search, or by `id`."""

    done: ClassVar[str]
    # The statuses that it applies to, and those that "all matches" means where none is chosen.
    applies_to: ClassVar[tuple[str, ...]]
    by_default: ClassVar[tuple[str, ...]]

    # Jobs that arrive after the person has seen the count are not part of what was confirmed.
    newest = forms.IntegerField(widget=forms.HiddenInput, min_value=1, max_value=MAX_ID - 1)

    def prepare(self) -> None:
        before = min(as_id(self.data.get("newest", "")) or MAX_ID, MAX_ID - 1) + 1
        self.matching, self.skipped = "", 0
        found = (job_id for job_id in self._find(before) if job_id < before)
        self.ids = sorted(set(islice(found, MAX_JOBS)))
        if not self.ids:
            wanted = " or ".join(self.applies_to if self.skipped else self.by_default)
            raise jobs.NotPossible(f"Nothing can be {self.done}: no chosen job is {wanted}.")
        self.initial["newest"] = self.ids[-1]

    def subject(self) -> str:
        return f"job {self.ids[0]}" if len(self.ids) == 1 else counted(len(self.ids), "job")

    def by_handler(self) -> Iterable[Any]:
        chosen = Job.objects.filter(among(self.ids)).values("handler", "queue")
        return chosen.annotate(count=Count("pk")).order_by("-count", "handler")[:20]

    @property
    def is_cut(self) -> bool:
        return len(self.ids) >= MAX_JOBS

    def perform(self) -> str:
        count = self.change(matching=self.matching, **self.who)
        outcome = f"{counted(count, 'job')} {self.done}."
        if left := len(self.ids) - count:
            outcome += f" {left:,} did not change: they moved on, or another job has their key."
        return f"{outcome} More may match, so do it again." if self.is_cut else outcome

    def change(self, **options: Any) -> int:
        raise NotImplementedError

    def _find(self, before: int) -> Iterable[int]:
        asked = self.request.GET
        if "error_type" in asked:
            cause = cause_of(self.request)
            self.matching = str(cause)
            if "failed" in self.applies_to:
                return cause.given_up().values_list("job_id", flat=True)[:MAX_JOBS]
            return [pk for one in failures.groups() if one.cause == cause for pk in one.retrying]
        if "all" in asked:
            search = Search.of(self.request)
            self.matching = str(search)
            wanted = {search.status} & {*self.applies_to} if search.status else self.by_default
            return chain.from_iterable(replace(search, status=one).ids(before) for one in wanted)
        ids = set(filter(None, map(as_id, asked.getlist("id"))))
        if not ids:
            raise jobs.NotPossible("No job is selected. Tick some first.")
        status = statuses(Job.objects.filter(pk__in=ids).defer("arguments", "result"))
        fitting = [job_id for job_id in status if status[job_id] in self.applies_to]
        self.skipped = len(ids) - len(fitting)
        return fitting


class Retry(OnJobs):
    permission, verb, done = "retry_job", "Retry", "retried"
    applies_to, by_default = ("failed", "cancelled"), ("failed",)
    consequence = "Each job gets a fresh set of attempts, and what waited for it resumes."

    pace = forms.CharField(
        required=False,
        max_length=30,
        help_text="Such as 10/s or 100/m, to spare whatever broke. Leave it empty for all at once.",
    )

    def prepare(self) -> None:
        super().prepare()
        if len(self.ids) == 1:
            del self.fields["pace"]

    def clean_pace(self) -> str:
        pace: str = self.cleaned_data["pace"]
        try:
            if pace:
                Rate.parse(pace)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
        return pace

    def change(self, **options: Any) -> int:
        return jobs.retry(self.ids, pace=self.cleaned_data.get("pace", ""), **options)


class RunNow(OnJobs):
    permission, verb, done = "run_job", "Run now", "made due"
    applies_to, by_default = ("scheduled", "retrying", "unconfirmed"), ("scheduled",)
    consequence = "Each job stops waiting for its time. Pauses and limits still apply."

    def change(self, **options: Any) -> int:
        return jobs.run_now(self.ids, **options)


class Cancel(OnJobs):
    permission, verb, done, is_drastic = "cancel_job", "Cancel", "cancelled", True
    by_default = ("waiting", "scheduled", "due", "running", "unconfirmed")
    applies_to = (*by_default, "retrying")
    consequence = (
        "A running job is told to stop, and what waits for a cancelled job is cancelled too."
        " A cancelled job can be retried."
    )

    def change(self, **options: Any) -> int:
        return jobs.cancel(self.ids, **options)


class Dismiss(OnJobs):
    permission, verb, done = "dismiss_failure", "Dismiss", "dismissed"
    applies_to = by_default = ("failed",)
    consequence = (
        "The jobs stop counting as a problem, and their work stays undone."
        " They remain in the list of failed jobs, where they can be retried."
    )

    def change(self, **options: Any) -> int:
        return jobs.dismiss(self.ids, **options)
