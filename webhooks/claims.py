"""Giving a purchase to the customer whose app presents it."""

from uuid import UUID

from django.db import transaction

import jobs
from jobs.http import Unavailable
from webhooks import fields, queues
from webhooks.apple import revocation
from webhooks.apple.notifications import verify_transaction
from webhooks.errors import InvalidProof, Rejected, TryAgain
from webhooks.google import sync as google
from webhooks.google.push import Hint
from webhooks.ledger.ownership import Claim, Owner
from webhooks.ledger.projection import Cause, Outcome, project
from webhooks.models import Kind, Origin, Source, Subscription
from webhooks.models.choices import STORES
from webhooks.reconciling.rechecks import confirm_claim
from webhooks.stores import NoAccess, Refusal, StoreTrouble

MAX_PROOF_BYTES = 64 * 1024


def claim(
    source: str,
    proof: str,
    *,
    customer_id: str | int,
    account_token: str | UUID = "",
    transfer: bool = False,
) -> Subscription:
    """Record a purchase as this customer's, from Apple's signed transaction or Google's token.

    Claiming again changes nothing. A purchase that another customer claimed, or that carries
    another account token than the one given, moves only with `transfer`. Raises a `ClaimError`.
    """
    if customer_id in ("", None):
        raise ValueError("A claim needs a customer id.")
    if not (isinstance(proof, str) and proof.isascii() and 0 < len(proof) <= MAX_PROOF_BYTES):
        raise InvalidProof("The proof is not a signed transaction or a purchase token.")
    if not (store := Source.objects.filter(slug=source, kind__in=STORES).first()):
        raise Source.DoesNotExist(f"There is no App Store or Google Play source {source!r}.")
    owner = Owner(str(customer_id), fields.account_token(account_token or ""), transfer)
    claim_at_store = _at_apple if store.kind == Kind.APPLE else _at_google
    try:
        outcome = claim_at_store(store, proof.strip(), owner)
    except (Rejected, Refusal) as error:
        raise InvalidProof(str(error)) from error
    except (jobs.RetryLater, Unavailable, StoreTrouble, NoAccess) as error:
        raise TryAgain(str(error)) from error
    if not outcome.subscriptions:
        raise InvalidProof("The purchase ended too long ago for the store to know it.")
    return outcome.subscriptions[0]


def _at_apple(source: Source, signed_transaction: str, owner: Owner) -> Outcome:
    snapshot, chain = verify_transaction(source, signed_transaction)
    revocation.check([chain])
    ownership = Claim(snapshot.environment, snapshot.original_transaction_id, owner)
    with transaction.atomic():
        outcome = project(source, [snapshot, ownership], Cause(Origin.CLAIM))
        is_new_to_us = any(not change.before for change in outcome.changes)
        if is_new_to_us and Source.objects.reconcilable().contains(source):
            at_store = confirm_claim.using(group=queues.group(source, snapshot.environment))
            at_store.enqueue(outcome.subscriptions[0].pk)
    return outcome


def _at_google(source: Source, token: str, owner: Owner) -> Outcome:
    hint = Hint(fields.text({"token": token}, "token"))
    return google.refresh(source, hint, Cause(Origin.CLAIM), owner=owner)
