"""Chooses the address and the key for an app. No other module makes a client."""

import functools
from pathlib import Path

from jobs import secrets
from releases import conf
from releases.errors import BadInput, Obsolete
from releases.models import App
from releases.states import Platform
from releases.stores.apple.client import AppleApp, AppleClient
from releases.stores.endpoint import Endpoint
from releases.stores.play.client import PlayApp, PlayClient

# Keyed by the key's own text, so that a replaced secret takes effect without a restart.
_apple_client = functools.lru_cache(maxsize=256)(AppleClient)
_play_client = functools.lru_cache(maxsize=256)(PlayClient)


def apple(app: App) -> AppleApp:
    """Raises BadInput if the key is missing or malformed."""
    settings = conf.current()
    if not app.asc_key_id:
        raise BadInput("asc_key_id is empty. Give the ID of the App Store Connect key.")
    endpoint = _endpoint(app, settings.apple_url, settings.apple_rate)
    key = _secret(app, "asc_key")
    try:
        client = _apple_client(endpoint, app.asc_issuer_id, app.asc_key_id, key)
    except ValueError:
        raise BadInput(f"asc_key: the secret {app.asc_key!r} is not a .p8 private key.") from None
    return AppleApp(client, app.bundle_id)


def play(app: App) -> PlayApp:
    """Raises BadInput if the key is missing or malformed."""
    settings = conf.current()
    endpoint = _endpoint(app, settings.play_url, settings.play_rate)
    token_url = f"{endpoint.url}/token" if app.rehearsal_id else settings.play_token_url
    key = _secret(app, "play_credentials")
    try:
        client = _play_client(endpoint, token_url, key)
    except ValueError:
        raise BadInput(
            f"play_credentials: the secret {app.play_credentials!r} is not a service account's "
            "JSON key."
        ) from None
    return PlayApp(client, app.package_name)


def check_key(app: App, platform: Platform) -> None:
    """Raise BadInput unless the key is there and well formed. It calls no store."""
    (apple if platform == Platform.IOS else play)(app)


def _endpoint(app: App, url: str, rate: str) -> Endpoint:
    if app.rehearsal is None:
        return Endpoint(url.rstrip("/"), rate)
    if app.rehearsal.is_over:
        raise Obsolete("The rehearsal is over.")
    return Endpoint(app.rehearsal.url, rate=None, is_sealed=True)


def _secret(app: App, field: str) -> str:
    name = getattr(app, field)
    if not name:
        raise BadInput(f"{field} is empty. Give the name of the secret that holds the key.")
    try:
        if app.rehearsal:  # Never a real secret, whatever the row names.
            return (app.root / "keys" / Path(name).name).read_text()
        return secrets.secret(name)
    except (secrets.MissingSecret, OSError) as error:
        raise BadInput(f"{field}: {error}") from None
