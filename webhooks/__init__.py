"""Verified inbound events, and a subscription table that agrees with Apple and Google."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from webhooks.errors import AlreadyClaimed, ClaimError, InvalidProof, TryAgain
from webhooks.listeners import subscribe, subscribe_to_changes

if TYPE_CHECKING:
    from webhooks.access import Entitlement, entitlements
    from webhooks.claims import claim
    from webhooks.events import Event, event

__all__ = [
    "AlreadyClaimed",
    "ClaimError",
    "Entitlement",
    "Event",
    "InvalidProof",
    "TryAgain",
    "claim",
    "entitlements",
    "event",
    "subscribe",
    "subscribe_to_changes",
]

# Django imports this package before models can be loaded.
_NEED_MODELS = {
    "Entitlement": "access",
    "entitlements": "access",
    "claim": "claims",
    "Event": "events",
    "event": "events",
}


def __getattr__(name: str) -> Any:
    if name not in _NEED_MODELS:
        raise AttributeError(f"module 'webhooks' has no attribute {name!r}")
    return getattr(import_module(f"webhooks.{_NEED_MODELS[name]}"), name)
