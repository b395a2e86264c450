"""Credentials by name: a row holds the name, and the environment or a folder holds the value."""

import os
import re
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError

# Names come from rows that admin can edit. The prefix keeps them away from other variables, and
# the pattern keeps them inside the folder.
PREFIX = "WAYBILL_SECRET_"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")
_NAME_RULE = (
    "A secret's name is up to 100 letters, digits, dots, dashes and underscores, starting with a "
    "letter or digit. Give the name here, not the value or a path."
)


class MissingSecret(LookupError):
    """The name has no value. The message says where to put one."""


def secret(name: str) -> str:
    """The value of `WAYBILL_SECRET_<NAME>`, else of the file `name` in `JOBS["SECRETS_DIR"]`.

    It is read on every call, so a replaced file needs no restart. Surrounding whitespace is
    dropped, and an empty value counts as missing.
    """
    if not _NAME.fullmatch(name):
        raise MissingSecret(_NAME_RULE)  # Not echoed: a bad name is often a pasted value.
    variable = variable_for(name)
    if value := os.environ.get(variable, "").strip() or _read_file(name):
        return value
    raise MissingSecret(
        f"The secret {name!r} has no value. Set {variable}, or put a file named {name} in the "
        f'folder JOBS["SECRETS_DIR"].'
    )


def variable_for(name: str) -> str:
    """The environment variable that holds the named secret."""
    return PREFIX + re.sub(r"[.-]", "_", name).upper()


def validate_name(name: str) -> None:
    """A model or form field validator for the name of a secret."""
    if not _NAME.fullmatch(name):
        raise ValidationError(_NAME_RULE, code="invalid")


def _read_file(name: str) -> str:
    folder = getattr(settings, "JOBS", {}).get("SECRETS_DIR")
    if not folder:
        return ""
    try:
        return Path(folder, name).read_text(encoding="utf-8-sig").strip()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise MissingSecret(f"The secret {name!r} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise MissingSecret(f"The file of the secret {name!r} is not UTF-8 text.") from None
