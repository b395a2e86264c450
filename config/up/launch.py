"""The first stage of `up`: take the lock, start the servers, and run the site on them."""

import fcntl
import os
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from django.core.management import CommandError

from .. import local
from ..servers import Child, Postgres, Redis
from ..servers.programs import is_open_to_postgres, root_folder
from .supervise import interruptible, watch


def launch(*, demo: bool) -> None:
    """Run until interrupted, or until a part fails. The data stays."""
    with ExitStack() as stack, interruptible():
        stack.enter_context(only_one())
        environment = {**os.environ, "PORT": str(free_web_port()), "WEB_HOST": "127.0.0.1"}
        environment["WAYBILL_DEMO"] = str(demo)
        # ALLOWED_HOSTS would turn it on, and redirect the address that `up` prints to nowhere.
        environment["HTTPS"] = environment.get("HTTPS") or "false"
        if local.CHECKOUT:
            paths = [str(local.CHECKOUT), os.environ.get("PYTHONPATH")]
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        vital: dict[str, Child | Postgres] = {}
        if not environment.get("DATABASE_URL"):
            postgres = Postgres(postgres_folder())
            postgres.log = local.private_file("postgres.log")
            postgres.log.touch(mode=0o600)
            vital["PostgreSQL"] = stack.enter_context(postgres)
            environment["DATABASE_URL"] = postgres.database("demo" if demo else "waybill")
        if not environment.get("REDIS_URL"):
            environment["REDIS_URL"] = stack.enter_context(Redis()).url
        site = [sys.executable, "-P", "-m", f"{__package__}.site"]
        vital["The site"] = stack.enter_context(Child(site, env=environment))
        watch(vital)


@contextmanager
def only_one() -> Iterator[None]:
    path = local.private_file("up.lock")
    path.touch(mode=0o600)
    with path.open() as lock:
        # Every command that starts holds this lock for an instant, to see whether `up` runs.
        for _ in range(10):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                time.sleep(0.05)
        else:
            raise CommandError(
                f"`up` is already running on {path.parent}. Stop it, or set WAYBILL_DATA_DIR and "
                "PORT to run another."
            )
        local.private_file("environment.json").unlink(missing_ok=True)
        try:
            yield
        finally:
            local.private_file("environment.json").unlink(missing_ok=True)


def free_web_port() -> int:
    """The port that PORT asks for; 0 is any free one."""
    port = os.environ.get("PORT") or "8000"
    if not port.isdecimal() or int(port) > 65535:
        raise CommandError(f"PORT must be a number up to 65535, not {port!r}.")
    try:
        with socket.create_server(("127.0.0.1", int(port))) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise CommandError(f"Port {port} is not free ({reason}). Set PORT to another.") from None


def postgres_folder() -> Path:
    """`postgres` in the data folder. It is a link where PostgreSQL's account cannot go."""
    folder = local.private_file("postgres")
    if folder.is_symlink() and not folder.exists():
        raise CommandError(
            f"{folder} points to {folder.readlink()}, which is gone. "
            "Restore that folder, or delete the link to start empty."
        )
    if not folder.exists() and not is_open_to_postgres(folder.parent):
        folder.symlink_to(tempfile.mkdtemp(prefix="postgres-", dir=root_folder("data")))
        note = f"PostgreSQL cannot enter {folder.parent}, so its data is in {folder.resolve()}."
        print(note, flush=True)
    return folder.resolve()
