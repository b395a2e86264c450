"""Find the server programs on this machine, or install them from conda-forge."""

import fcntl
import os
import shutil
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
    folders = [path for glob in POSTGRES_FOLDERS for path in sorted(Path("/").glob(glob))]
    initdb = find("initdb", *reversed(folders)) or install("postgresql", "initdb")
    return initdb.resolve().parent / name


def redis_program() -> Path:
    return (
        find("redis-server") or find("valkey-server") or install("valkey-server", "valkey-server")
    )


def find(program: str, *folders: Path) -> Path | None:
    found = shutil.which(program, path=os.pathsep.join([*os.get_exec_path(), *map(str, folders)]))
    return Path(found) if found else None


def install(package: str, program: str) -> Path:
    """Install a conda-forge package for this user, once, and return the path of its program."""
    home = ROOT_FOLDER if os.geteuid() == 0 else Path.home() / ".cache" / "waybill"
    prefix = home / "programs" / package
    finished = prefix / "installed"
    if finished.exists():
        return prefix / "bin" / program
    if not (micromamba := find("micromamba")):
        raise ServerError(
            f"{program} is not installed. Install PostgreSQL and Redis (`make servers` does), "
            "install micromamba, or set DATABASE_URL and REDIS_URL to servers of your own."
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


def run(command: list[str | Path], **options: Any) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise ServerError(f"{command[0]} failed:\n{done.stderr or done.stdout}")
