"""Moving in: existing subscribers, from a file of transaction ids or purchase tokens."""

import re
from collections.abc import Iterator
from pathlib import Path

from django.db import transaction

import jobs
from jobs import manifest
from webhooks import queues
from webhooks.apple import lookups
from webhooks.errors import AlreadyClaimed
from webhooks.google import sync as google
from webhooks.google.push import Hint
from webhooks.ledger.ownership import Claim, Owner
from webhooks.ledger.projection import Cause, Snapshot, project
from webhooks.models import ImportItem, Kind, Origin, Source
from webhooks.stores import Refusal, StoreTrouble

BATCH = 25
# In order of preference, for a file that has several.
_ID_COLUMNS = ("original_transaction_id", "purchase_token", "transaction_id", "token")
_ALIASES = {"customer": "customer_id", "user_id": "customer_id", "app_user_id": "customer_id"}


def read_file(source: Source, path: Path) -> list[ImportItem]:
    """The file's distinct ids, each with its customer. One bad line refuses the whole file."""
    items: dict[str, ImportItem] = {}
    rows = manifest.read(
        path, columns=(*_ID_COLUMNS, "customer_id"), aliases=_ALIASES, bare="token"
    )
    for row in rows:
        identifier, customer_id = _identifier(source, row), row.get("customer_id")
        item = items.setdefault(identifier, ImportItem(source=source, identifier=identifier))
        if customer_id and item.customer_id not in ("", customer_id):
            raise row.error("an earlier line gives this purchase to another customer.")
        item.customer_id = item.customer_id or customer_id
    if not items:
        raise manifest.ManifestError(f"{path.name} lists no transaction ids or tokens.")
    return list(items.values())


@transaction.atomic
def start(source: Source, items: list[ImportItem], *, notify: bool = False) -> int:
    """Enqueue the items that are not imported yet, and return how many those are."""
    imported = source.imports.filter(state=ImportItem.State.IMPORTED)
    done = dict(imported.values_list("identifier", "customer_id"))
    waiting = [
        item
        for item in items
        if item.identifier not in done or item.customer_id not in ("", done[item.identifier])
    ]
    ImportItem.objects.bulk_create(
        waiting,
        batch_size=5000,
        update_conflicts=True,
        unique_fields=["source", "identifier"],
        update_fields=["customer_id", "state", "error"],
    )
    import_batch.using(group=queues.group(source)).enqueue_many(
        {"item_ids": [item.pk for item in waiting[first : first + BATCH]], "notify": notify}
        for first in range(0, len(waiting), BATCH)
    )
    return len(waiting)


def refusals(source: Source, items: list[ImportItem]) -> dict[str, str]:
    """Why each of these items was refused, by identifier."""
    listed = {item.identifier for item in items}
    refused = source.imports.filter(state=ImportItem.State.REFUSED)
    return {item.identifier: item.error for item in refused if item.identifier in listed}


@jobs.handler(name="webhooks.import_batch", queue=queues.STORES, priority=-10)
def import_batch(item_ids: list[int], notify: bool) -> None:
    """Only what the store confirms is imported. A retry skips the items that are done."""
    waiting = ImportItem.objects.filter(pk__in=item_ids, state=ImportItem.State.WAITING)
    trouble = None
    for item in waiting.select_related("source").order_by("pk"):
        try:
            _import(item, Cause(Origin.IMPORT, notify))
            item.state, item.error = ImportItem.State.IMPORTED, ""
        except (Refusal, AlreadyClaimed) as error:
            item.state, item.error = ImportItem.State.REFUSED, str(error)
        except StoreTrouble as error:  # It may be about this id alone, so the others go first.
            trouble, item.error = error, str(error)
        item.save(update_fields=["state", "error"])
    if trouble:
        raise trouble


def _import(item: ImportItem, cause: Cause) -> None:
    source, owner = item.source, Owner(item.customer_id) if item.customer_id else None
    if source.kind == Kind.APPLE:
        snapshots = list(_apple_snapshots(item, owner))
        with transaction.atomic():
            outcome = project(source, snapshots, cause)
    else:
        outcome = google.refresh(source, Hint(item.identifier), cause, owner=owner)
    if not outcome.subscriptions:
        raise Refusal("The store no longer has this purchase.")


def _apple_snapshots(item: ImportItem, owner: Owner | None) -> Iterator[Snapshot]:
    """Apple answers with all that the buyer has. The customer gets only the purchase named."""
    snapshots = lookups.everything(item.source, item.identifier)
    yield from snapshots  # Before the claim, which a later account token would end.
    for snapshot in snapshots:
        payment_id = snapshot.transaction.transaction_id if snapshot.transaction else ""
        if owner and item.identifier in (snapshot.original_transaction_id, payment_id):
            yield Claim(snapshot.environment, snapshot.original_transaction_id, owner)


def _identifier(source: Source, row: manifest.Row) -> str:
    is_apple = source.kind == Kind.APPLE
    columns = _ID_COLUMNS if is_apple else ("purchase_token", "token", *_ID_COLUMNS)
    column = next((name for name in columns if row.get(name)), None)
    if column is None:
        raise row.error("there is no transaction id or purchase token.")
    if is_apple:
        return str(row.integer(column))
    if not re.fullmatch(r"[!-~]{1,2000}", token := row.get(column)):
        raise row.error("this is not a purchase token.")
    return token
