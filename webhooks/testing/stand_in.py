"""Both stores behind one server on loopback."""

import contextlib
import os
import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from datetime import timedelta
from typing import Any, Self
from unittest import mock
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.handlers.wsgi import WSGIRequest
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone

from jobs.secrets import variable_for
from jobs.testing.server import serve
from webhooks import fields
from webhooks.conf import STAND_IN_VARIABLE
from webhooks.models import Change, ChangeKind, Kind, Source, Subscription, Transaction
from webhooks.testing import courier
from webhooks.testing.app import ApiError, Parcel, Truth, World
from webhooks.testing.apple import AppleApp
from webhooks.testing.apple_api import AppleApi
from webhooks.testing.authority import Authority
from webhooks.testing.google import GoogleApp
from webhooks.testing.google_api import GoogleApi

_APPLE_KEY, _GOOGLE_KEY = "stand-in-apple", "stand-in-google"


class StandIn:
    """Use it in a `with` block. Processes started inside the block find it too.

    Deliveries go to the server at `site`, or through Django's test client if there is none.
    """

    def __init__(self, *, seed: int | None = None, site: str = "") -> None:
        self.site, self.world = site, World(random.Random(seed))
        self.apple_api, self.google_api = AppleApi(self._deliver_now), GoogleApi()
        self._seed, self._stack = seed, contextlib.ExitStack()

    def __enter__(self) -> Self:
        self.url = self._stack.enter_context(serve(self._application))
        self.authority = Authority(self._seed, f"{self.url}/ocsp")
        self.environment = {
            STAND_IN_VARIABLE: self.url,
            variable_for(_APPLE_KEY): self.apple_api.credentials,
            variable_for(_GOOGLE_KEY): self.google_api.credentials,
        }
        self._stack.enter_context(mock.patch.dict(os.environ, self.environment))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def apple(self, slug: str = "apple", **values: Any) -> AppleApp:
        """An app at the App Store, with a source that trusts this stand-in."""
        source = self._source(
            slug,
            {
                "kind": Kind.APPLE,
                "app_id": 1234,
                "root_certificate": self.authority.root_pem,
                "credentials": _APPLE_KEY,
                "issuer_id": "stand-in",
                "key_id": "STANDIN",
                **values,
            },
        )
        app = self.apple_api.apps[source.bundle_id] = AppleApp(self.world, source, self.authority)
        return app

    def google(self, slug: str = "google", **values: Any) -> GoogleApp:
        """An app at Google Play, with a source that trusts this stand-in."""
        source = self._source(
            slug,
            {
                "kind": Kind.GOOGLE,
                "credentials": _GOOGLE_KEY,
                "push_account": "push@stand-in.invalid",
                "push_audience": "stand-in",
                **values,
            },
        )
        app = GoogleApp(self.world, source, self.google_api.push_token)
        self.google_api.apps[source.bundle_id] = app
        return app

    def take(self) -> list[Parcel]:
        """Empty the outbox. What is taken and not passed to `deliver` never arrives."""
        parcels, self.world.outbox = self.world.outbox, []
        return parcels

    def deliver(
        self,
        parcels: Iterable[Parcel] | None = None,
        *,
        duplicates: int = 0,
        shuffle: bool = False,
        drop: float = 0,
        threads: int = 1,
        patience: float = 0,
    ) -> courier.Report:
        """Post the outbox, each notification `duplicates` more times, less the share `drop`.

        A post to a real site that fails is repeated for up to `patience` seconds in all.
        """
        posts, dropped = courier.scramble(
            self.take() if parcels is None else list(parcels),
            self.world.random,
            duplicates=duplicates,
            shuffle=shuffle,
            drop=drop,
        )
        statuses = courier.post_all(posts, self.site, threads=threads, patience=patience)
        return courier.Report(statuses, dropped)

    def differences(self) -> list[str]:
        """Each way in which the subscription rows disagree with the stores."""
        found = []
        for app in (*self.apple_api.apps.values(), *self.google_api.apps.values()):
            rows = app.source.subscriptions.prefetch_related("transactions")
            ours = {(row.original_transaction_id, row.environment): _as_truth(row) for row in rows}
            for key, truth in app.truths():
                if (stored := ours.pop(key, None)) is None:
                    found.append(f"{app.source} {key[0]}: missing")
                elif stored != truth:
                    found += [
                        f"{app.source} {key[0]}: {name} is {getattr(stored, name)}, not {value}"
                        for name, value in asdict(truth).items()
                        if getattr(stored, name) != value
                    ]
            found += [f"{app.source} {key[0]}: unknown to the store" for key in ours]
            found += _miscounted_payments(app.source)
        return found

    def _source(self, slug: str, values: dict[str, Any]) -> Source:
        if Source.objects.filter(slug=slug, uses_stand_in=False).exists():
            raise ValueError(f"{slug} is a real source. Give the stand-in's another slug.")
        defaults = {
            "bundle_id": f"com.example.{slug.replace('-', '_')}",
            "created_at": timezone.now() - timedelta(days=365),
            **values,
            "uses_stand_in": True,
        }
        return Source.objects.update_or_create(slug=slug, defaults=defaults)[0]

    def _deliver_now(self, parcel: Parcel) -> None:
        if self.site:
            self.world.outbox.remove(parcel)
            self.deliver([parcel])

    def _application(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        try:
            response = self._answer(WSGIRequest(environ))
        except ApiError as error:
            response = error.response
        response["Content-Length"] = len(response.content)
        start(f"{response.status_code} {response.reason_phrase}", list(response.items()))
        return [response.content]

    def _answer(self, request: HttpRequest) -> HttpResponse:
        match request.path.strip("/").split("/"):
            case ["apple", environment, "inApps", *path]:
                return JsonResponse(self.apple_api.answer(request, environment, path))
            case ["google", *path]:
                return JsonResponse(self.google_api.answer(request, path))
            case ["ocsp"]:
                return HttpResponse(self.authority.answer_ocsp(request.body))
        return HttpResponse(status=404)


def _miscounted_payments(source: Source) -> list[str]:
    """A host that books each `purchased` and `renewed` change must book each payment once."""
    paid = Change.objects.filter(kind__in=[ChangeKind.PURCHASED, ChangeKind.RENEWED])
    told, payments = (
        Counter(
            rows.filter(subscription__source=source).values_list("subscription", "transaction_id")
        )
        for rows in (paid, Transaction.objects.all())
    )
    return [f"{source} {key[1]}: recorded {told[key]} times" for key in payments if told[key] != 1]


def _as_truth(row: Subscription) -> Truth:
    return Truth(
        is_entitled=row.is_entitled,
        product_id=row.product_id,
        expires_at=fields.milliseconds(row.expires_at) if row.expires_at else None,
        will_renew=bool(row.will_renew),
        account_token=row.account_token,
        refunded={each.transaction_id: each.is_refunded for each in row.transactions.all()},
    )
