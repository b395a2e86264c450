"""What the project keeps on this machine: generated secrets, and the address of a running `up`."""

import contextlib
import fcntl
import json
import os
import secrets
import tempfile
from collections.abc import Mapping
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent if __package__ == "config" else None


def data_folder() -> Path:
    if chosen := os.environ.get("WAYBILL_DATA_DIR"):
        return Path(chosen).expanduser().resolve()
    return CHECKOUT / ".waybill" if CHECKOUT else Path.home() / ".local" / "share" / "waybill"


def private_file(name: str) -> Path:
    """A path in the data folder, which others may pass through, as PostgreSQL does for root."""
    data_folder().mkdir(mode=0o711, parents=True, exist_ok=True)
    return data_folder() / name


def kept_secret(name: str, *, size: int) -> str:
    """A random text made on first use. Processes that race to make it all get the same one."""
    path = private_file(name)
    if not path.exists():
        _publish(path, secrets.token_urlsafe(size))
    return path.read_text()


def share_environment(environment: Mapping[str, str]) -> None:
    """Let this user's other commands find the servers, for as long as `up` holds its lock."""
    _publish(private_file("environment.json"), json.dumps(dict(environment)))


def shared_environment() -> dict[str, str]:
    """The variables of the running `up`, unless this process was given another database."""
    try:
        with (data_folder() / "up.lock").open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return {}
            except BlockingIOError:
                shared: dict[str, str] = json.loads(private_file("environment.json").read_text())
    except (FileNotFoundError, PermissionError):
        return {}
    database = shared["DATABASE_URL"]
    return shared if os.environ.get("DATABASE_URL", "") in ("", database) else {}


def _publish(path: Path, text: str) -> None:
    """Create a file that only this user can read, whole or not at all. The first writer wins."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(text)
        draft.flush()
        with contextlib.suppress(FileExistsError):
            path.hardlink_to(draft.name)
