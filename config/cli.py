"""The entry point of `manage.py` and of the installed `waybill` command."""

import os
import sys

from django.core.management import execute_from_command_line
from django.db import OperationalError

from . import extras


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", f"{__package__}.settings")
    command = sys.argv[1] if len(sys.argv) > 1 else ""
    if command in extras.APPS and (missing := extras.missing(command)):
        sys.exit(f"`{command}` needs {', '.join(missing)}: pip install 'django-waybill[{command}]'")
    try:
        execute_from_command_line()
    except OperationalError as error:
        from .no_database.base import ADVICE

        if str(error) != ADVICE:
            raise
        sys.exit(ADVICE)
