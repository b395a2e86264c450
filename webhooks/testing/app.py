"""What an app at either stand-in store has: purchases, an outbox, and faults to inject."""

import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from django.http import HttpRequest, JsonResponse

from webhooks.fields import Json
from webhooks.models import Source

DAY = 86_400_000  # The stores count in milliseconds.


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


@dataclass(slots=True)
class Parcel:
    """A notification waiting to be delivered."""

    app: "App"
    body: bytes
    attempts: list[str] = field(default_factory=list)


@dataclass(slots=True)
class World:
    """What all the apps of one stand-in share."""

    random: random.Random
    clock: Callable[[], int] = wall_clock
    outbox: list[Parcel] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Truth:
    """What a subscription's rows should say."""

    is_entitled: bool
    product_id: str
    expires_at: int | None
    will_renew: bool
    account_token: str
    refunded: dict[str, bool]  # By transaction id.


@dataclass(slots=True)
class _Fault:
    status: int
    times: float
    after: int
    path: str
    body: Json
    headers: dict[str, str]


class ApiError(Exception):
    def __init__(self, status: int, body: Json, headers: dict[str, str] | None = None) -> None:
        self.response = JsonResponse(body, status=status, headers=headers)


class App:
    def __init__(self, world: World, source: Source) -> None:
        self.world, self.source = world, source
        self.calls: list[str] = []  # The path of each API request.
        self._faults: list[_Fault] = []

    def fail(
        self,
        status: int,
        *,
        times: float = float("inf"),
        after: int = 0,
        path: str = "",
        body: Json | None = None,
        headers: dict[str, str] | None = None,
    ) -> None:
        """Fail API requests whose path contains `path`, once `after` of them have passed."""
        self._faults.append(_Fault(status, times, after, path, body or {}, headers or {}))

    def recover(self) -> None:
        self._faults.clear()

    def admit(self, request: HttpRequest) -> None:
        self.calls.append(request.path)
        for fault in self._faults:
            if fault.path in request.path and fault.times > 0:
                fault.after -= 1
                if fault.after < 0:
                    fault.times -= 1
                    raise ApiError(fault.status, fault.body, fault.headers)

    def send(self, body: bytes) -> Parcel:
        self.world.outbox.append(parcel := Parcel(self, body))
        return parcel

    def headers(self) -> dict[str, str]:
        """Those of a delivery."""
        return {}

    def truths(self) -> Iterator[tuple[tuple[str, str], Truth]]:
        """Each purchase, by original transaction id and environment."""
        raise NotImplementedError
