"""The second stage of `up`: migrate, then run the web server, the workers and the demo."""

import os
import socket
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import django
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.management import CommandError, call_command
from django.db import OperationalError, connections

from .. import demo, local
from ..servers import Child
from .supervise import check, interruptible, watch

PROJECT = __package__.removesuffix(".up")
SHARED = ("DATABASE_URL", "REDIS_URL", "WAYBILL_DEMO")


def serve() -> None:
    port = int(os.environ["PORT"])
    url = f"http://127.0.0.1:{port}"
    with ExitStack() as stack, interruptible():
        django.setup()
        call_command("migrate", interactive=False, verbosity=0, skip_checks=False)
        login = admin_login()
        stand_ins = stack.enter_context(demo.services()) if settings.DEMO else {}
        os.environ.update(stand_ins)
        local.share_environment({name: os.environ[name] for name in (*SHARED, *stand_ins)})

        processes = start_web_and_worker(stack)
        while not is_listening(port):
            check(processes)
            time.sleep(0.05)

        lines = demo.seed(url) if settings.DEMO else []
        connections.close_all()
        print(
            f"\nWaybill is up at {url}/admin/",
            f"  {login}",
            f"  Data is kept in {local.data_folder()}. Ctrl-C stops everything.",
            *([f"  The web server and the workers log to {demo_log()}."] if settings.DEMO else []),
            *(f"  - {line}" for line in lines),
            sep="\n",
            flush=True,
        )
        watch(processes)


def start_web_and_worker(stack: ExitStack) -> dict[str, Child]:
    """The demo's jobs are talkative and some fail on purpose, which would bury the login."""
    log = None
    if settings.DEMO:
        demo_log().touch(mode=0o600)
        log = stack.enter_context(demo_log().open("w"))
    commands = {
        "The web server": ["gunicorn", "--config", f"python:{PROJECT}.web"],
        "The worker": [PROJECT, "jobs", "worker"],
    }
    return {
        f"{name} (see {log.name})" if log else name: stack.enter_context(
            Child([sys.executable, "-P", "-m", *command], stdout=log, stderr=log)
        )
        for name, command in commands.items()
    }


def demo_log() -> Path:
    return local.private_file("demo.log")


def admin_login() -> str:
    """Make the first administrator, and say how to log in. No existing account is changed."""
    users = get_user_model().objects
    password = local.kept_secret("admin-password", size=15)
    admin = users.filter(username="admin").first()
    if not admin and not users.filter(is_superuser=True).exists():
        admin = users.create_superuser("admin", password=password)
    if admin and admin.check_password(password):
        return f"Log in as admin with the password {password}"
    return "Log in with your own account; `changepassword` resets a password."


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


if __name__ == "__main__":
    try:
        serve()
    except (CommandError, OperationalError) as error:
        sys.exit(str(error))
