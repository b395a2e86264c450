"""Find the server programs on this machine, or install them from conda-forge."""

import fcntl
import functools
import os
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path
from typing import Any

from .base import ServerError

# PostgreSQL cannot run as root, and the account that runs it for root cannot enter root's home.
ROOT_FOLDER = Path("/var/lib/waybill")

# Debian, Red Hat and Homebrew keep PostgreSQL's programs off PATH.
POSTGRES_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
)


def postgres_program(name: str) -> Path:
    """The path of `initdb`, `postgres`, `pg_basebackup` or another program of one installation."""
    return _postgres_folder() / name


@functools.cache
def _postgres_folder() -> Path:
    known = [path for glob in POSTGRES_FOLDERS for path in Path("/").glob(f"{glob}/initdb")]
    for initdb in filter(None, [shutil.which("initdb"), *sorted(known, reverse=True)]):
        folder = Path(initdb).resolve().parent
        if is_open_to_postgres(folder) and version(initdb) >= (15, 0):
            return folder
    return install("postgresql", "initdb").parent


@functools.cache
def redis_program() -> Path:
    for program in filter(None, map(shutil.which, ["redis-server", "valkey-server"])):
        if version(program) >= (6, 2):
            return Path(program)
    return install("valkey-server", "valkey-server")


def is_open_to_postgres(folder: Path) -> bool:
    """Whether the account that runs PostgreSQL for this user can enter the folder."""
    return os.geteuid() != 0 or all(
        path.stat().st_mode & stat.S_IXOTH for path in (folder, *folder.parents)
    )


def version(program: str | Path) -> tuple[int, ...]:
    found = re.search(r"(\d+)\.(\d+)", run([program, "--version"]))
    return tuple(map(int, found.groups())) if found else ()


def root_folder(name: str) -> Path:
    """A folder for root's programs or data that PostgreSQL's account can enter."""
    previous = os.umask(0o022)
    try:
        (ROOT_FOLDER / name).mkdir(parents=True, exist_ok=True)
    finally:
        os.umask(previous)
    return ROOT_FOLDER / name


def install(package: str, program: str) -> Path:
    """Install a conda-forge package for this user, once, and return the path of its program."""
    home = root_folder("programs") if os.geteuid() == 0 else Path.home() / ".cache" / "waybill"
    prefix = home / package
    finished = prefix / "installed"
    if finished.exists():
        return prefix / "bin" / program
    if not (micromamba := shutil.which("micromamba")):
        raise ServerError(
            f"No usable {package} was found. Install PostgreSQL 15+ and Redis 6.2+, or install "
            "micromamba to have them fetched, or set DATABASE_URL and REDIS_URL."
        )
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            print(f"Installing {package} from conda-forge into {prefix}", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
            run([micromamba, "create", *options, "--prefix", prefix, package], umask=0o022)
            finished.touch()
    return prefix / "bin" / program


def run(command: list[str | Path], **options: Any) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise ServerError(f"{command[0]} failed:\n{done.stderr or done.stdout}")
    return str(done.stdout)
