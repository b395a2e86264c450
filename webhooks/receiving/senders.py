"""The verifier of each kind of source."""

from collections.abc import Callable

from webhooks.apple import notifications
from webhooks.google import push
from webhooks.models import Kind, Source
from webhooks.receiving import signatures
from webhooks.receiving.delivery import Delivery, Headers

_VERIFIERS: dict[str, Callable[[Source, bytes, Headers], Delivery]] = {
    Kind.APPLE: lambda source, body, _: notifications.verify(source, body).delivery,
    Kind.GOOGLE: push.verify,
    Kind.STANDARD: signatures.verify_standard,
    Kind.STRIPE: signatures.verify_stripe,
    Kind.GITHUB: signatures.verify_github,
    Kind.APP_STORE_CONNECT: signatures.verify_app_store_connect,
}


def verify(source: Source, body: bytes, headers: Headers) -> Delivery:
    """The event in a request, if the source's sender really sent it. Otherwise `Rejected`."""
    return _VERIFIERS[source.kind](source, body, headers)
