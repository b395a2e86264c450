import pytest

import webhooks
from jobs.testing import run_jobs
from tests.webhooks.conftest import reconcile
from webhooks.apple import revocation
from webhooks.models import Subscription


def test_the_responder_is_asked_by_the_job_and_once_for_many_notifications(stand_in, pinned):
    for _ in range(3):
        pinned.subscribe()

    stand_in.deliver()
    assert stand_in.authority.responder_calls == 0
    run_jobs()

    assert stand_in.authority.responder_calls == 2  # The intermediate and the leaf.
    assert stand_in.differences() == []


def test_a_revoked_certificate_grants_nothing_by_any_path(stand_in, pinned, settle):
    stand_in.authority.responder = "revoked"
    purchase = pinned.subscribe()

    [job] = set(settle())
    reconcile()
    with pytest.raises(webhooks.TryAgain, match="revoked"):
        webhooks.claim("pinned", purchase.signed_transaction(), customer_id=1)

    assert (job.state, "did not vouch" in job.error) == ("failed", True)
    assert not Subscription.objects.exists()


def test_a_garbled_reply_loses_nothing_even_after_the_job_gave_up(stand_in, pinned, settle):
    stand_in.authority.responder = "garbled"
    pinned.subscribe()
    settle()

    stand_in.authority.responder = "good"
    revocation._answers.clear()
    reconcile()

    assert stand_in.differences() == []


def test_a_source_with_its_own_root_asks_no_responder(stand_in, apple, settle):
    apple.subscribe()

    settle()

    assert (stand_in.authority.responder_calls, stand_in.differences()) == (0, [])
