"""An app at the stand-in Google Play, and what its customers do."""

import base64
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson

from webhooks.fields import Json
from webhooks.google.push import SUBSCRIPTION_TYPES
from webhooks.models import Source
from webhooks.testing.app import DAY, App, Parcel, Truth, World

_NUMBERS = {name: number for number, name in SUBSCRIPTION_TYPES.items()}


class GoogleApp(App):
    def __init__(self, world: World, source: Source, push_token: Callable[[str, str], str]) -> None:
        super().__init__(world, source)
        self.purchases: dict[str, GooglePurchase] = {}
        self.orders: dict[str, Json] = {}
        self.voided: list[Json] = []
        self._push_token = push_token

    def subscribe(
        self, product_id: str = "monthly", *, days: int = 30, days_ago: float = 0, **options: Any
    ) -> "GooglePurchase":
        """Options: account_token, sandbox, pending, and extra for more API fields."""
        purchase = GooglePurchase(self, product_id, days, **options)
        if purchase.state != "PENDING":
            purchase.charge(self.world.clock() - int(days_ago * DAY))
        return purchase.notify("PURCHASED")

    def buy(self, product_id: str, **options: Any) -> "GooglePurchase":
        purchase = GooglePurchase(self, product_id, 0, **options)
        purchase.charge(self.world.clock())
        about = {"notificationType": 1, "purchaseToken": purchase.id, "sku": product_id}
        self.notify(oneTimeProductNotification=about)
        return purchase

    def notify(self, **members: Any) -> Parcel:
        """Wrap and queue any notification, such as testNotification={}."""
        about = {"packageName": self.source.bundle_id, "eventTimeMillis": str(self.world.clock())}
        data = base64.b64encode(orjson.dumps({"version": "1.0", **about, **members})).decode()
        message = {"data": data, "messageId": str(self.world.random.getrandbits(56))}
        return self.send(orjson.dumps({"message": message, "subscription": "projects/stand-in"}))

    def headers(self) -> dict[str, str]:
        token = self._push_token(self.source.push_account, self.source.push_audience)
        return {"Authorization": f"Bearer {token}"}

    def truths(self) -> Iterator[tuple[tuple[str, str], Truth]]:
        for each in self.purchases.values():
            yield (each.id, "Sandbox" if each.sandbox else "Production"), each.truth()


class GooglePurchase:
    """Each verb changes the store's records and queues the notification that Google would send."""

    def __init__(
        self,
        app: GoogleApp,
        product_id: str,
        days: int,
        *,
        account_token: str = "",
        sandbox: bool = False,
        pending: bool = False,
        extra: Json | None = None,
    ) -> None:
        self.app, self.product_id, self.days, self.sandbox = app, product_id, days, sandbox
        self.id = (
            base64.urlsafe_b64encode(app.world.random.randbytes(90)).decode().replace("-", "x")
        )
        self.account_token, self.extra = str(account_token), extra or {}
        self.state = "PENDING" if pending else "ACTIVE"
        self.orders: list[Json] = []
        self.expires_at: int | None = None
        self.is_acknowledged = self.is_consumed = self.is_gone = False
        self.inherited_token = ""
        app.purchases[self.id] = self

    def renew(self) -> "GooglePurchase":
        """Also completes a pending purchase, and recovers from grace, hold or a pause."""
        was_active, self.state = self.state == "ACTIVE", "ACTIVE"
        self.charge(self.expires_at if was_active and self.expires_at else self.app.world.clock())
        return self.notify("RENEWED" if was_active else "RECOVERED")

    def upgrade(self, product_id: str, *, pending: bool = False) -> "GooglePurchase":
        """Returns the new purchase, which has a new token."""
        link = {"linkedPurchaseToken": self.id}
        new = self.app.subscribe(product_id, sandbox=self.sandbox, pending=pending, extra=link)
        new.inherited_token = self.account_token or self.inherited_token
        if not pending:
            self._enter("EXPIRED")
            self.extra["canceledStateContext"] = {"replacementCancellation": {}}
        return new

    def cancel(self) -> "GooglePurchase":
        self.state = "CANCELED"
        return self.notify("CANCELED")

    def uncancel(self) -> "GooglePurchase":
        self.state = "ACTIVE"
        return self.notify("RESTARTED")

    def fail_to_renew(self, *, grace_days: int = 0) -> "GooglePurchase":
        self._enter("IN_GRACE_PERIOD" if grace_days else "ON_HOLD", grace_days)
        return self.notify(self.state)

    def pause(self) -> "GooglePurchase":
        self._enter("PAUSED")
        return self.notify("PAUSED")

    def expire(self) -> "GooglePurchase":
        self._enter("EXPIRED")
        return self.notify("EXPIRED")

    def refund(self, index: int = -1) -> "GooglePurchase":
        """Void an order. Voiding the latest also revokes the purchase."""
        order, now = self.orders[index], self.app.world.clock()
        order |= {"state": "REFUNDED", "lastEventTime": _rfc3339(now)}
        voided = {"purchaseToken": self.id, "orderId": order["orderId"]}
        self.app.voided.append(
            voided | {"voidedTimeMillis": str(now), "is_one_time": not self.days}
        )
        about = voided | {"productType": 1 if self.days else 2, "refundType": 1}
        self.app.notify(voidedPurchaseNotification=about)
        if order is self.orders[-1] and self.days:
            self._enter("EXPIRED")
            self.notify("REVOKED")
        return self

    def charge(self, at: int) -> None:
        """Add an order without telling anyone. One dated in the future happens now."""
        at = min(at, self.app.world.clock())
        self.expires_at = at + self.days * DAY if self.days else None
        order_id = f"GPA.{self.app.world.random.randrange(10**16, 10**17)}"
        if self.orders:
            order_id = f"{self.orders[0]['orderId']}..{len(self.orders) - 1}"
        line: Json = {"productId": self.product_id}
        if self.expires_at:
            line["subscriptionDetails"] = {"servicePeriodEndTime": _rfc3339(self.expires_at)}
        self.app.orders[order_id] = {
            "orderId": order_id,
            "state": "PROCESSED",
            "createTime": _rfc3339(at),
            "total": {"currencyCode": "USD", "units": "9", "nanos": 990_000_000},
            "lineItems": [line],
        }
        self.orders.append(self.app.orders[order_id])

    def notify(self, name: str) -> "GooglePurchase":
        about = {"version": "1.0", "notificationType": _NUMBERS[name], "purchaseToken": self.id}
        self.app.notify(subscriptionNotification=about)
        return self

    def resource(self) -> Json:
        """As the API shows it."""
        acknowledgement = "ACKNOWLEDGED" if self.is_acknowledged else "PENDING"
        own = self._subscription() if self.days else self._product()
        return (
            own | {"acknowledgementState": f"ACKNOWLEDGEMENT_STATE_{acknowledgement}"} | self.extra
        )

    def truth(self) -> Truth:
        refunded = {each["orderId"]: each["state"] == "REFUNDED" for each in self.orders}
        if self.days:
            is_served = self.state in ("ACTIVE", "CANCELED", "IN_GRACE_PERIOD")
            is_entitled = is_served and (self.expires_at or 0) > self.app.world.clock()
        else:
            is_entitled = not (self.is_consumed or any(refunded.values()))
        token = self.account_token or self.inherited_token
        return Truth(is_entitled, self.product_id, self.expires_at, self._renews(), token, refunded)

    def _enter(self, state: str, days_left: int = 0) -> None:
        self.state, now = state, self.app.world.clock()
        self.expires_at = min(self.expires_at or now, now) + days_left * DAY

    def _renews(self) -> bool:
        return bool(self.days) and self.state not in ("CANCELED", "EXPIRED")

    def _subscription(self) -> Json:
        item = {
            "productId": self.product_id,
            "autoRenewingPlan": {"autoRenewEnabled": self._renews()},
        }
        resource: Json = {
            "subscriptionState": f"SUBSCRIPTION_STATE_{self.state}",
            "lineItems": [item],
        }
        if self.orders and self.expires_at:
            item["expiryTime"] = _rfc3339(self.expires_at)
            item["latestSuccessfulOrderId"] = self.orders[-1]["orderId"]
            resource["startTime"] = self.orders[0]["createTime"]
        if self.account_token:
            resource["externalAccountIdentifiers"] = {
                "obfuscatedExternalAccountId": self.account_token
            }
        return resource | ({"testPurchase": {}} if self.sandbox else {})

    def _product(self) -> Json:
        consumption = "CONSUMED" if self.is_consumed else "YET_TO_BE_CONSUMED"
        offer = {"quantity": 1, "consumptionState": f"CONSUMPTION_STATE_{consumption}"}
        is_refunded = self.orders[0]["state"] == "REFUNDED"
        return {
            "productLineItem": [{"productId": self.product_id, "productOfferDetails": offer}],
            "purchaseStateContext": {"purchaseState": "CANCELLED" if is_refunded else "PURCHASED"},
            "orderId": self.orders[0]["orderId"],
            "purchaseCompletionTime": self.orders[0]["createTime"],
            **({"obfuscatedExternalAccountId": self.account_token} if self.account_token else {}),
            **({"testPurchaseContext": {"fopType": "TEST"}} if self.sandbox else {}),
        }


def _rfc3339(at: int) -> str:
    when = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=at)
    return when.isoformat(timespec="milliseconds").replace("+00:00", "Z")
