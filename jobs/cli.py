"""What Waybill's management commands share: sub-commands, `--json` and tables."""

import argparse
import getpass
import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.db import ProgrammingError
from psycopg.errors import UndefinedTable

from jobs import db
from jobs.errors import InvalidArguments, NotPossible, UnknownHandler
from jobs.values import storable

Run = Callable[[argparse.Namespace], None]


class Command(BaseCommand):
    """Subclasses declare their sub-commands in `add_subcommands`."""

    wants_json = False

    def add_subcommands(self) -> None:
        raise NotImplementedError

    def subcommand(
        self,
        name: str,
        run: Run,
        *,
        help: str,  # noqa: A002
        json: bool = True,
    ) -> argparse.ArgumentParser:
        """Add a sub-command, and return its parser for its own arguments."""
        parser: argparse.ArgumentParser = self._subcommands.add_parser(
            name, help=help, description=help
        )
        if json:
            parser.add_argument("--json", action="store_true", help="print one JSON document")
        # Django's own options are welcome after the sub-command too.
        echo = partial(parser.add_argument, default=argparse.SUPPRESS, help=argparse.SUPPRESS)
        echo("-v", "--verbosity", type=int)
        for option in ("--settings", "--pythonpath"):
            echo(option)
        for option in ("--traceback", "--no-color", "--force-color", "--skip-checks"):
            echo(option, action="store_true")
        parser.set_defaults(run=run)
        return parser

    def report(self, document: object, text: str) -> None:
        """Print the result: the document with `--json`, otherwise the text."""
        self.stdout.write(json.dumps(document, cls=DjangoJSONEncoder) if self.wants_json else text)

    def say(self, text: str) -> None:
        """Print a line of progress, which `--json` keeps off standard output."""
        stream = self.stderr if self.wants_json else self.stdout
        stream.write(text, style_func=str)
        stream.flush()

    def add_arguments(self, parser: CommandParser) -> None:
        self._subcommands = parser.add_subparsers(required=True, metavar="COMMAND")
        self.add_subcommands()

    def handle(self, *args: Any, **options: Any) -> None:
        self.wants_json = options.get("json", False)
        for value in options.values():
            if isinstance(value, str) and storable(value) != value:
                raise CommandError(f"{value[:80]!r} is not UTF-8 text. Check the shell's encoding.")
        try:
            options["run"](argparse.Namespace(**options))
        except (InvalidArguments, NotPossible, UnknownHandler) as error:
            raise CommandError(error) from error
        except db.TRANSIENT as error:
            raise CommandError(f"The database did not answer. {error}") from error
        except ProgrammingError as error:
            if not isinstance(error.__cause__, UndefinedTable):
                raise
            raise CommandError("The database lacks a table. Run `migrate` first.") from error


def operator() -> str:
    """Who is running the command, for the record."""
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return f"{getpass.getuser()} (command line)"
    return "command line"


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns, with numbers on the right. Control characters are shown, not obeyed."""
    body = [list(row) for row in rows]
    cells = [list(headers), *([_cell(value) for value in row] for row in body)]
    columns = range(len(headers))
    widths = [max(len(row[n]) for row in cells) for n in columns]
    is_numeric = [any(type(row[n]) in (int, float) for row in body) for n in columns]
    return "\n".join(
        "  ".join(
            row[n].rjust(widths[n]) if is_numeric[n] else row[n].ljust(widths[n]) for n in columns
        ).rstrip()
        for row in cells
    )


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)


def _cell(value: object) -> str:
    return "-" if value is None else printable(str(value).replace("\n", " ").replace("\t", " "))
