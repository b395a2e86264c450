"""The entry point of `manage.py` and of the installed `waybill` command."""

import os

from django.core.management import execute_from_command_line


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", f"{__package__}.settings")
    execute_from_command_line()
