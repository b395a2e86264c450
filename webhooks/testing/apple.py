"""An app at the stand-in App Store, and what its customers do."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import orjson

from webhooks.fields import Json
from webhooks.models import Source
from webhooks.testing.app import DAY, App, Parcel, Truth, World
from webhooks.testing.authority import Authority

RENEWING = "Auto-Renewable Subscription"


@dataclass(frozen=True, slots=True)
class Sent:
    at: int
    environment: str
    parcel: Parcel


class AppleApp(App):
    def __init__(self, world: World, source: Source, authority: Authority) -> None:
        super().__init__(world, source)
        self.authority = authority
        self.history: list[Sent] = []
        self.purchases: list[ApplePurchase] = []
        self.by_transaction: dict[tuple[str, str], ApplePurchase] = {}
        self.ids = map(str, itertools.count(2 * 10**15 + world.random.randrange(10**14)))

    def subscribe(
        self, product_id: str = "monthly", *, days: int = 30, days_ago: float = 0, **options: Any
    ) -> "ApplePurchase":
        """Options: account_token, sandbox, shared, and id for the original transaction id."""
        purchase = ApplePurchase(self, RENEWING, **options)
        purchase.charge(product_id, days, self.world.clock() - int(days_ago * DAY))
        return purchase.notify("SUBSCRIBED", "INITIAL_BUY")

    def buy(self, product_id: str, kind: str = "Non-Consumable", **options: Any) -> "ApplePurchase":
        purchase = ApplePurchase(self, kind, **options)
        purchase.charge(product_id, 0, self.world.clock())
        return purchase.notify("ONE_TIME_CHARGE")

    def notify(
        self, name: str, subtype: str = "", *, environment: str = "Production", **members: Any
    ) -> Parcel:
        """Sign and queue any notification. `members` go at its top level."""
        payload = {
            "notificationType": name,
            **({"subtype": subtype} if subtype else {}),
            "notificationUUID": str(UUID(int=self.world.random.getrandbits(128), version=4)),
            "version": "2.0",
            "signedDate": self.world.clock(),
            **(members or {"data": self.identity(environment)}),
        }
        parcel = self.send(orjson.dumps({"signedPayload": self.authority.sign(payload)}))
        self.history.append(Sent(self.world.clock(), environment, parcel))
        return parcel

    def identity(self, environment: str = "Production") -> Json:
        app_id = {"appAppleId": self.source.app_id} if environment == "Production" else {}
        return {"environment": environment, "bundleId": self.source.bundle_id, **app_id}

    def truths(self) -> Iterator[tuple[tuple[str, str], Truth]]:
        return (((each.id, each.environment), each.truth()) for each in self.purchases)


class ApplePurchase:
    """Each verb changes the store's records and queues the notification that Apple would send."""

    def __init__(
        self,
        app: AppleApp,
        kind: str,
        *,
        account_token: str | UUID = "",
        sandbox: bool = False,
        shared: bool = False,
        id: str = "",  # noqa: A002
    ) -> None:
        self.app, self.kind, self.id = app, kind, id or next(app.ids)
        self.environment = "Sandbox" if sandbox else "Production"
        self.account_token, self.shared = str(account_token), shared
        self.transactions: list[Json] = []
        self.renewal: Json = {}
        self._days = self._signed_at = 0
        app.purchases.append(self)

    @property
    def current(self) -> Json:
        return self.transactions[-1]

    @property
    def status(self) -> int:
        now = self.app.world.clock()
        if "revocationDate" in self.current:
            return 5
        if self.renewal.get("isInBillingRetryPeriod"):
            return 4 if self.renewal.get("gracePeriodExpiresDate", 0) > now else 3
        return 1 if self.current.get("expiresDate", now + 1) > now else 2

    def renew(self) -> "ApplePurchase":
        """Also recovers from billing retry, and resubscribes after expiry or a refund."""
        was_retrying, had_ended = self.status in (3, 4), not self.renewal["autoRenewStatus"]
        at = self.app.world.clock() if was_retrying or had_ended else self.current["expiresDate"]
        self.charge(self.renewal["autoRenewProductId"], self._days, at, is_renewal=not had_ended)
        if had_ended:
            return self.notify("SUBSCRIBED", "RESUBSCRIBE")
        return self.notify("DID_RENEW", "BILLING_RECOVERY" if was_retrying else "")

    def upgrade(self, product_id: str, *, days: int = 30) -> "ApplePurchase":
        self.current["isUpgraded"] = True
        self.charge(product_id, days, self.current["purchaseDate"] + DAY)
        return self.notify("DID_CHANGE_RENEWAL_PREF", "UPGRADE")

    def downgrade(self, product_id: str) -> "ApplePurchase":
        self.renewal["autoRenewProductId"] = product_id
        return self.notify("DID_CHANGE_RENEWAL_PREF", "DOWNGRADE")

    def cancel(self) -> "ApplePurchase":
        self.renewal["autoRenewStatus"] = 0
        return self.notify("DID_CHANGE_RENEWAL_STATUS", "AUTO_RENEW_DISABLED")

    def uncancel(self) -> "ApplePurchase":
        self.renewal["autoRenewStatus"] = 1
        return self.notify("DID_CHANGE_RENEWAL_STATUS", "AUTO_RENEW_ENABLED")

    def extend(self, days: int) -> "ApplePurchase":
        self.current["expiresDate"] += days * DAY
        return self.notify("RENEWAL_EXTENDED")

    def fail_to_renew(self, *, grace_days: int = 0) -> "ApplePurchase":
        self._end_period()
        self.renewal["isInBillingRetryPeriod"] = True
        if grace_days:
            self.renewal["gracePeriodExpiresDate"] = self.current["expiresDate"] + grace_days * DAY
        return self.notify("DID_FAIL_TO_RENEW", "GRACE_PERIOD" if grace_days else "")

    def expire(self) -> "ApplePurchase":
        self._end_period()
        subtype = "BILLING_RETRY" if self.status in (3, 4) else "VOLUNTARY"
        self.renewal |= {"autoRenewStatus": 0, "isInBillingRetryPeriod": False}
        self.renewal.pop("gracePeriodExpiresDate", None)
        return self.notify("EXPIRED", subtype)

    def refund(self, index: int = -1) -> "ApplePurchase":
        """For a shared purchase, this is the family member losing access."""
        payment = self.transactions[index]
        kind = "FAMILY_REVOKE" if self.shared else "REFUND_FULL"
        payment |= {"revocationDate": self.app.world.clock(), "revocationType": kind}
        if payment is self.current and self.renewal:
            self.renewal["autoRenewStatus"] = 0
        return self.notify("REVOKE" if self.shared else "REFUND", index=index)

    def reverse_refund(self, index: int = -1) -> "ApplePurchase":
        del self.transactions[index]["revocationDate"], self.transactions[index]["revocationType"]
        return self.notify("REFUND_REVERSED", index=index)

    def charge(self, product_id: str, days: int, at: int, *, is_renewal: bool = False) -> None:
        """Add a transaction without telling anyone. One dated in the future happens now."""
        at = min(at, self.app.world.clock())
        at = max(at, self.current["purchaseDate"] + 1) if self.transactions else at
        payment = {
            "transactionId": next(self.app.ids) if self.transactions else self.id,
            "originalTransactionId": self.id,
            "bundleId": self.app.source.bundle_id,
            "productId": product_id,
            "type": self.kind,
            "purchaseDate": at,
            "quantity": 1,
            "inAppOwnershipType": "FAMILY_SHARED" if self.shared else "PURCHASED",
            "transactionReason": "RENEWAL" if is_renewal else "PURCHASE",
            "price": 9990,
            "currency": "USD",
            **({"appAccountToken": self.account_token} if self.account_token else {}),
        }
        if self.kind == RENEWING:
            payment["expiresDate"], self._days = at + days * DAY, days
            self.renewal = {
                "originalTransactionId": self.id,
                "productId": product_id,
                "autoRenewProductId": product_id,
                "autoRenewStatus": 1,
            }
        self.transactions.append(payment)
        self.app.by_transaction[self.environment, str(payment["transactionId"])] = self

    def notify(self, name: str, subtype: str = "", *, index: int = -1) -> "ApplePurchase":
        data = self.app.identity(self.environment) | self.signed_state(index)
        self.app.notify(
            name, subtype, environment=self.environment, data=data, signedDate=self._signed_at
        )
        return self

    def signed_transaction(self, index: int = -1) -> str:
        """What the app would send to claim the purchase."""
        return self._sign(self.transactions[index])

    def signed_state(self, index: int = -1) -> Json:
        state: Json = {"signedTransactionInfo": self.signed_transaction(index)}
        if self.renewal:
            # One that is yet to be renewed here has not expired.
            status = 1 if self.status == 2 and self.renewal["autoRenewStatus"] else self.status
            state |= {"signedRenewalInfo": self._sign(self.renewal), "status": status}
        return state

    def truth(self) -> Truth:
        return Truth(
            is_entitled=self.status in (1, 4) and self.kind in (RENEWING, "Non-Consumable"),
            product_id=self.current["productId"],
            expires_at=self.current.get("expiresDate"),
            will_renew=bool(self.renewal.get("autoRenewStatus")),
            account_token=self.account_token,
            refunded={
                each["transactionId"]: each.get("revocationType") == "REFUND_FULL"
                for each in self.transactions
            },
        )

    def _end_period(self) -> None:
        self.current["expiresDate"] = min(self.current["expiresDate"], self.app.world.clock())

    def _sign(self, payload: Json) -> str:
        self._signed_at = max(self._signed_at + 1, self.app.world.clock())
        return self.app.authority.sign(
            payload | {"environment": self.environment, "signedDate": self._signed_at}
        )
