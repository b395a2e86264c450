"""The optional `RELEASES` setting, with its defaults."""

import os
from pathlib import Path
from typing import Annotated

import msgspec
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

Seconds = Annotated[float, msgspec.Meta(gt=0)]
Rate = Annotated[str, msgspec.Meta(pattern=r"^[1-9][0-9]*/[smh]$")]
LONGEST_BUILD = 6 * 3600


class Build(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A team's own command that makes an .ipa or an .aab."""

    command: Annotated[list[str], msgspec.Meta(min_length=1)]
    secrets: dict[str, str] = {}  # Environment variable: the name of a secret.
    env: dict[str, str] = {}
    timeout: Annotated[float, msgspec.Meta(gt=0, le=LONGEST_BUILD)] = 3600


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="upper"):
    root: str = ""
    builds: dict[str, Build] = {}
    on_change: str = ""
    apple_url: str = "https://api.appstoreconnect.apple.com"
    apple_rate: Rate = "3400/h"
    apple_read_every: Seconds = 300
    play_url: str = "https://androidpublisher.googleapis.com"
    play_token_url: str = "https://oauth2.googleapis.com/token"
    play_rate: Rate = "2400/m"
    play_read_every: Seconds = 900

    @property
    def root_path(self) -> Path:
        """The folder that holds the apps' metadata folders."""
        return Path(self.root or getattr(settings, "BASE_DIR", "")).resolve()


def current() -> Settings:
    given = msgspec.to_builtins(getattr(settings, "RELEASES", {}), enc_hook=os.fspath)
    try:
        return msgspec.convert(given, Settings)
    except msgspec.ValidationError as error:
        raise ImproperlyConfigured(f"RELEASES is not valid: {error}.") from None
