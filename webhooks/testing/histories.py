"""Random but possible lives of a subscription."""

import random
from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import UUID

from webhooks.testing.apple import AppleApp, ApplePurchase
from webhooks.testing.google import GoogleApp, GooglePurchase

Move = Callable[[], object]


def random_history(app: AppleApp | GoogleApp, *, steps: int = 5, max_days_ago: int = 80) -> None:
    """A new customer buys, then does up to `steps` things. The stand-in's seed decides which."""
    rng = app.world.random
    token, sandbox = str(UUID(int=rng.getrandbits(128), version=4)), rng.random() < 0.1
    if rng.random() < 0.1:
        bought = app.buy("lifetime", account_token=token, sandbox=sandbox)
        if rng.random() < 0.3:
            bought.refund()
        return
    shared: dict[str, Any] = {"shared": rng.random() < 0.1} if isinstance(app, AppleApp) else {}
    days_ago = rng.randrange(max_days_ago) + 0.5
    purchase = app.subscribe(days_ago=days_ago, account_token=token, sandbox=sandbox, **shared)
    for _ in range(rng.randint(0, steps)):
        moves = (
            _apple(purchase, rng) if isinstance(purchase, ApplePurchase) else _google(purchase, rng)
        )
        if moves and isinstance(following := rng.choice(moves)(), GooglePurchase):
            purchase = following


def _apple(purchase: ApplePurchase, rng: random.Random) -> list[Move]:
    index = rng.randrange(len(purchase.transactions))
    is_revoked = "revocationDate" in purchase.transactions[index]
    moves: list[Move] = [
        purchase.renew,
        partial(purchase.reverse_refund if is_revoked else purchase.refund, index),
    ]
    if purchase.status in (3, 4):
        moves.append(purchase.expire)
    elif purchase.status != 5 and purchase.renewal["autoRenewStatus"]:
        moves += [
            purchase.renew,
            purchase.cancel,
            partial(
                purchase.upgrade, f"plan-{len(purchase.transactions)}", days=rng.choice([7, 365])
            ),
            partial(purchase.downgrade, "basic"),
            partial(purchase.extend, 3),
            partial(purchase.fail_to_renew, grace_days=rng.choice([0, 16])),
        ]
    elif purchase.status == 1:
        moves += [purchase.uncancel, purchase.expire]
    return moves


def _google(purchase: GooglePurchase, rng: random.Random) -> list[Move]:
    index = rng.randrange(len(purchase.orders))
    is_refunded = purchase.orders[index]["state"] == "REFUNDED"
    moves: list[Move] = [] if is_refunded else [partial(purchase.refund, index)]
    if purchase.state == "ACTIVE":
        moves += [
            purchase.renew,
            purchase.renew,
            purchase.cancel,
            purchase.pause,
            partial(purchase.upgrade, "premium"),
            partial(purchase.fail_to_renew, grace_days=rng.choice([0, 7])),
        ]
    elif purchase.state != "EXPIRED":
        moves += [
            purchase.uncancel if purchase.state == "CANCELED" else purchase.renew,
            purchase.expire,
        ]
    return moves
