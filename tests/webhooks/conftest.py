import io
import json

import pytest
from django.core.management import call_command

import jobs
import webhooks
from jobs.testing import run_jobs
from webhooks import listeners
from webhooks.apple import revocation
from webhooks.google import keys
from webhooks.models import Change, Source
from webhooks.reconciling import rounds
from webhooks.testing import StandIn

heard = []


@jobs.handler(name="tests.webhooks.on_change")
def on_change(change_id: int) -> None:
    heard.append(Change.objects.get(pk=change_id))


@jobs.handler(name="tests.webhooks.on_event")
def on_event(notification_id: int) -> None:
    heard.append(webhooks.event(notification_id))


@pytest.fixture(autouse=True)
def _fresh_process_state(monkeypatch):
    heard.clear()
    monkeypatch.setattr(listeners, "_of_events", [])
    monkeypatch.setattr(listeners, "_of_changes", [])
    monkeypatch.setattr(revocation, "_answers", {})
    monkeypatch.setattr(keys, "_rings", {})


@pytest.fixture
def stand_in(db):
    with StandIn(seed=1) as stand_in:
        yield stand_in


@pytest.fixture
def apple(stand_in):
    return stand_in.apple()


@pytest.fixture
def pinned(stand_in, settings):
    """A source that treats the stand-in's root as Apple's, so that every check is on."""
    settings.WEBHOOKS = {"APPLE_ROOT_FINGERPRINTS": [stand_in.authority.fingerprint]}
    return stand_in.apple("pinned", root_certificate="")


@pytest.fixture
def google(stand_in):
    return stand_in.google()


@pytest.fixture
def changes():
    """What a host's handler has been told."""
    webhooks.subscribe_to_changes(on_change)
    return heard


@pytest.fixture
def settle(stand_in):
    """Deliver the outbox and run the jobs."""

    def settle(*parcels, **faults):
        report = stand_in.deliver(*parcels, **faults)
        assert set(report.statuses) <= {200}
        return run_jobs()

    return settle


def reconcile(**options):
    rounds.reconcile(Source.objects.reconcilable(), **options)
    return run_jobs()


def row_of(purchase):
    return purchase.app.source.subscriptions.get(original_transaction_id=purchase.id)


def kinds(changes):
    return [change.kind for change in changes]


def command(*arguments):
    """The JSON that a sub-command prints."""
    return json.loads(command_text(*arguments, "--json"))


def command_text(*arguments):
    out = io.StringIO()
    call_command("webhooks", *map(str, arguments), stdout=out, stderr=io.StringIO())
    return out.getvalue()
