"""Acting on a flow, a queue, a handler or a schedule."""

from typing import Any

from django import forms

import jobs
from jobs.admin.actions.base import Action
from jobs.admin.page import as_id, text
from jobs.declare.queues import LIMITS
from jobs.models import Flow
from jobs.operate import controls, report
from jobs.values import counted


class OnFlow(Action):
    def prepare(self) -> None:
        flow = Flow.objects.filter(pk=as_id(text(self.request, "flow")) or 0).first()
        if flow is None:
            raise jobs.NotPossible("There is no such flow. It may have been pruned.")
        self.flow = flow

    def subject(self) -> str:
        return f"flow {self.flow.pk} ({self.flow.name})"


class RetryFlow(OnFlow):
    permission, verb = "retry_job", "Retry"
    consequence = "Its failed and cancelled jobs run again. Work that succeeded is not repeated."

    def perform(self) -> str:
        return f"{counted(jobs.retry_flow(self.flow, **self.who), 'job')} retried."


class CancelFlow(OnFlow):
    permission, verb, is_drastic = "cancel_job", "Cancel", True
    consequence = "Its unfinished jobs are cancelled, and so are any that they may yet add."

    def prepare(self) -> None:
        super().prepare()
        # It may have ended while the person read this page. Cancelling it would free its key.
        if not self.flow.jobs.unfinished().exists():
            raise jobs.NotPossible(f"Flow {self.flow.pk} has ended, so nothing was cancelled.")

    def perform(self) -> str:
        return f"{counted(jobs.cancel_flow(self.flow, **self.who), 'job')} cancelled."


class OnSwitch(Action):
    permission = "pause_queue"

    def prepare(self) -> None:
        self.queue, self.handler = text(self.request, "queue"), text(self.request, "handler")

    def subject(self) -> str:
        return f"the queue {self.queue}" if self.queue else f"the handler {self.handler}"


class Pause(OnSwitch):
    verb, is_drastic = "Pause", True
    consequence = "Running jobs finish, and no more start until somebody resumes it."

    reason = forms.CharField(max_length=500, help_text="Whoever finds it paused will read this.")

    def perform(self) -> str:
        is_new = jobs.pause(self.queue, handler=self.handler, **self.who)
        return f"Paused {self.subject()}." if is_new else "It was paused already."


class Resume(OnSwitch):
    verb = "Resume"
    consequence = "The jobs that have gathered start at once, within the queue's limits."

    def perform(self) -> str:
        was_paused = jobs.resume(self.queue, handler=self.handler, **self.who)
        return f"Resumed {self.subject()}." if was_paused else "It was not paused."


class OnLimits(Action):
    permission = "limit_queue"

    def prepare(self) -> None:
        self.queue = text(self.request, "queue")
        controls.require_queue(self.queue)

    def subject(self) -> str:
        return f"the limits of {self.queue}"


class SetLimits(OnLimits):
    verb = "Change"
    consequence = (
        "The limits hold across all workers, and outlast deploys until they are reset."
        " An empty field means no limit."
    )

    concurrency = forms.IntegerField(required=False, min_value=1, help_text="Jobs at once.")
    rate = forms.CharField(required=False, max_length=30, help_text="Starts, such as 8/s or 100/m.")
    group_concurrency = forms.IntegerField(required=False, min_value=1, help_text="In each group.")
    group_rate = forms.CharField(required=False, max_length=30, help_text="In each group.")

    def prepare(self) -> None:
        super().prepare()
        policy = next(one.policy for one in report.queues(cap=1) if one.name == self.queue)
        self.initial = {name: getattr(policy, name) for name in LIMITS}

    def perform(self) -> str:
        changed = [name for name in LIMITS if name in self.changed_data]
        if not changed:
            return "The limits are as they were."
        limits: dict[str, Any] = {name: self.cleaned_data[name] or None for name in changed}
        jobs.set_limits(self.queue, **limits, **self.who)
        return f"Changed {self.subject()}."


class ClearLimits(OnLimits):
    verb = "Reset"
    consequence = "The queue goes back to the limits that the code declares."

    def perform(self) -> str:
        jobs.clear_limits(self.queue, **self.who)
        return f"Reset {self.subject()}."


class RunSchedule(Action):
    permission, verb = "run_schedule", "Run"
    consequence = "One extra run is enqueued now. The next tick stays where it is."

    def subject(self) -> str:
        return f"the schedule {text(self.request, 'schedule')}"

    def perform(self) -> str:
        job = jobs.run_schedule(text(self.request, "schedule"), **self.who)
        return f"Job {job.pk} {'already does that work' if job.is_duplicate else 'is enqueued'}."
