"""The optional `TOURNAMENTS` dict of the settings."""

from dataclasses import dataclass, field, fields
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks

QUEUE = "tournaments"
LLM_QUEUE = "tournaments-llm"


@dataclass(frozen=True, slots=True)
class Settings:
    """Each is a key of the dict, in capitals."""

    llm_url: str = ""
    llm_model: str = ""
    llm_api_key: str = field(default="", repr=False)
    llm_rate: str = "5/s"
    llm_concurrency: int = 32
    llm_timeout: float = 120
    llm_options: dict[str, Any] = field(default_factory=dict)
    max_attempts: int = 6
    max_wait: float = 3600


_KEYS = [each.name.upper() for each in fields(Settings)]


def current() -> Settings:
    """A key that is absent or None has its default."""
    given = getattr(settings, "TOURNAMENTS", {})
    return Settings(**{key.lower(): given[key] for key in _KEYS if given.get(key) is not None})


def check_settings(**kwargs: object) -> list[checks.Error]:
    errors = [
        checks.Error(
            f"TOURNAMENTS has an unknown key, {key!r}.",
            hint=f"The keys are {', '.join(_KEYS)}.",
            id="tournaments.E001",
        )
        for key in getattr(settings, "TOURNAMENTS", {})
        if key not in _KEYS
    ]
    url = current().llm_url
    if url and (urlsplit(url).scheme not in ("http", "https") or not current().llm_model):
        errors.append(
            checks.Error(
                "The llm judge needs both a web address in LLM_URL and a name in LLM_MODEL.",
                hint="For example, 'http://localhost:11434/v1' and 'llama3.2'.",
                id="tournaments.E002",
            )
        )
    if getattr(settings, "JOBS", {}).get("DATABASE", "default") != "default":
        errors.append(
            checks.Error(
                "Tournaments commit their rows with their jobs, in the default database.",
                hint="Leave JOBS['DATABASE'] out.",
                id="tournaments.E003",
            )
        )
    return errors
