from uuid import uuid4

import pytest

import webhooks
from jobs.testing import run_jobs
from tests.webhooks.conftest import kinds, row_of
from webhooks.models import Source, Subscription


@pytest.fixture(params=["apple", "google"])
def app(request):
    return request.getfixturevalue(request.param)


def claim(purchase, **owner):
    is_apple = purchase.app.source.kind == "apple"
    proof = purchase.signed_transaction() if is_apple else purchase.id
    return webhooks.claim(purchase.app.source.slug, proof, **owner)


def products(app, **customer):
    return [each.product_id for each in webhooks.entitlements(app.source.slug, **customer)]


def test_a_claim_unlocks_at_once_and_the_notification_adds_nothing(app, settle, changes):
    purchases = app.subscribe(), app.buy("lifetime")

    assert all(claim(each, customer_id=7).is_entitled for each in purchases * 2)
    assert products(app, customer_id=7) == ["monthly", "lifetime"]
    settle()

    assert [(each.kind, each.after["customer_id"]) for each in changes] == [("purchased", "7")] * 2


def test_a_purchase_moves_to_another_customer_only_when_asked(app, settle, changes):
    purchase = app.subscribe(account_token="ann")
    settle()
    with pytest.raises(webhooks.AlreadyClaimed):
        claim(purchase, customer_id="B", account_token="bob")
    claim(purchase, customer_id="A", account_token="ann")
    with pytest.raises(webhooks.AlreadyClaimed):
        claim(purchase, customer_id="B")

    claim(purchase, customer_id="B", transfer=True)
    purchase.renew()
    settle()

    assert products(app, customer_id="B") == ["monthly"]
    assert products(app, customer_id="A") == products(app, account_token="ann") == []
    assert kinds(changes) == ["purchased", "claimed", "claimed", "renewed"]


def test_an_old_signed_transaction_does_not_undo_a_refund(apple, settle):
    purchase = apple.subscribe()
    proof = purchase.signed_transaction()
    purchase.refund()
    settle()

    assert not webhooks.claim("apple", proof, customer_id=7).is_entitled


@pytest.mark.parametrize("buy", ["subscribe", "buy"])
def test_a_refund_that_we_never_heard_of_is_found_just_after_the_claim(apple, buy):
    purchase = getattr(apple, buy)("gold")
    proof = purchase.signed_transaction()
    purchase.refund()

    webhooks.claim("apple", proof, customer_id=7)
    run_jobs()

    assert products(apple, customer_id=7) == []


def test_a_late_purchase_notification_does_not_undo_a_claimed_recovery(stand_in, apple, settle):
    purchase = apple.subscribe(days_ago=31).fail_to_renew()
    earlier = stand_in.take()
    apple.world.clock = lambda now=apple.world.clock: now() + 1000

    claim(purchase.renew(), customer_id=7)
    settle(earlier)

    assert (row_of(purchase).state, row_of(purchase).is_entitled) == ("active", True)


@pytest.mark.parametrize(
    "proof", ["", " ", "..", "a.b.c", "../../orders/x?y", "é", "\0", "x" * 3000, None], ids=range(9)
)
def test_nonsense_is_no_proof(app, proof):
    with pytest.raises(webhooks.InvalidProof):
        webhooks.claim(app.source.slug, proof, customer_id=7)

    assert not Subscription.objects.exists()


def test_another_apps_purchase_is_no_proof(stand_in, apple):
    with pytest.raises(webhooks.InvalidProof, match="another app"):
        webhooks.claim(
            "apple", stand_in.apple("other").subscribe().signed_transaction(), customer_id=7
        )


@pytest.mark.parametrize("status", [401, 429, 500])
def test_a_store_that_cannot_answer_is_not_a_bad_proof(google, status):
    google.fail(status)

    with pytest.raises(webhooks.TryAgain):
        claim(google.subscribe(), customer_id=7)


def test_one_query_answers_for_a_brands_sources_and_no_others(
    stand_in, apple, google, settle, django_assert_num_queries
):
    token = uuid4()
    apple.subscribe("ios", account_token=token)
    claim(google.subscribe("android"), customer_id=7)
    claim(stand_in.apple("other-brand").subscribe("other"), customer_id=7)
    settle()

    with django_assert_num_queries(1):
        held = webhooks.entitlements(
            "apple", "google", customer_id=7, account_token=str(token).upper()
        )

    assert sorted(each.product_id for each in held) == ["android", "ios"]


def test_a_customer_without_ids_gets_no_unclaimed_purchases(apple, settle):
    apple.subscribe()
    settle()

    assert products(apple) == products(apple, customer_id=None, account_token=None) == []


def test_a_mistyped_source_is_an_error(apple):
    with pytest.raises(Source.DoesNotExist, match="aple"):
        webhooks.entitlements("aple", customer_id=7)


@pytest.mark.parametrize("is_claimed_again", [False, True])
def test_a_new_account_that_resubscribes_gets_what_it_paid_for(apple, settle, is_claimed_again):
    purchase = apple.subscribe(account_token="ann", days_ago=40)
    claim(purchase, customer_id="A", account_token="ann")
    purchase.expire().account_token = "bob"
    purchase.renew()

    if is_claimed_again:
        claim(purchase, customer_id="B", account_token="bob")
    settle()

    assert products(apple, customer_id="B", account_token="bob") == ["monthly"]
    assert products(apple, customer_id="A", account_token="ann") == []
    assert row_of(purchase).customer_id == ("B" if is_claimed_again else "")
