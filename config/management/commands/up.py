from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from ...servers import ServerError
from ...up.launch import launch


class Command(BaseCommand):
    help = (
        "Start PostgreSQL and Redis (unless DATABASE_URL and REDIS_URL name them), migrate, and "
        "run the web server and workers on loopback. PORT picks the port."
    )
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true", help="add sample data and stand-ins")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            launch(demo=options["demo"])
        except ServerError as error:
            raise CommandError(error) from None
