"""Tries a source's secrets and credentials with requests that change nothing."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from django.utils import timezone

import jobs
from jobs.http import Unavailable
from jobs.secrets import MissingSecret
from webhooks.apple.api import AppStore
from webhooks.google.api import Play
from webhooks.models import Kind, Source
from webhooks.receiving.signatures import signing_key
from webhooks.stores import NoAccess, Refusal, StoreTrouble

PROBLEMS = (MissingSecret, NoAccess, Refusal, StoreTrouble, Unavailable, jobs.RetryLater)
_TEST_NOT_SENT_YET = 4040008


@dataclass(frozen=True, slots=True)
class Finding:
    source: str
    subject: str
    ok: bool
    detail: str


def check(source: Source) -> list[Finding]:
    if source.is_store and not source.credentials:
        # Apple's notifications carry the state. Google's only say that it changed.
        is_enough = source.kind == Kind.APPLE
        lacks = "is not reconciled" if is_enough else "cannot look purchases up"
        return [Finding(source.slug, "credentials", is_enough, f"None, so it {lacks}.")]
    return [_try(source, subject, probe) for subject, probe in _probes(source).items()]


def send_test_notification(source: Source, environment: str, *, wait: float) -> str | None:
    """Ask Apple to post to the app's URL. Returns how that went, or None if it has not yet."""
    store = AppStore(source, environment)
    token, deadline = store.request_test_notification(), time.monotonic() + wait
    while True:
        try:
            if attempts := store.test_notification_attempts(token):
                return attempts[-1]
        except Refusal as refusal:
            if refusal.code != _TEST_NOT_SENT_YET:
                raise
        except jobs.RetryLater:
            pass
        if time.monotonic() + 1 > deadline:
            return None
        time.sleep(1)


def _probes(source: Source) -> dict[str, Callable[[], object]]:
    last_minute = timezone.now() - timedelta(minutes=1), timezone.now()
    if source.kind == Kind.APPLE:
        return {
            each: partial(AppStore(source, each).notification_history, *last_minute)
            for each in source.environments
        }
    if source.kind == Kind.GOOGLE:
        return {"credentials": partial(Play(source).voided_purchases, *last_minute)}
    return {name: partial(signing_key, source, name) for name in source.signing_secrets.split()}


def _try(source: Source, subject: str, probe: Callable[[], object]) -> Finding:
    try:
        probe()
    except PROBLEMS as problem:
        return Finding(source.slug, subject, False, str(problem))
    return Finding(source.slug, subject, True, "Accepted." if source.is_store else "Present.")
