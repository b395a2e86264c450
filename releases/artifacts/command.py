"""Runs a team's build command: no shell, a folder of its own, and nothing left running after."""

import contextlib
import json
import os
import re
import select
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path

import jobs
from jobs import secrets
from releases.conf import Build
from releases.errors import BadInput

# What toolchains need to find themselves. Everything else of the worker's stays with the worker.
INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TMPDIR"),
    *("JAVA_HOME", "ANDROID_HOME", "ANDROID_SDK_ROOT", "DEVELOPER_DIR"),
)
GRACE_SECONDS = 2
LONGEST_LINE = 1024 * 1024  # Longer than any variable, so that no secret is cut before its masking.
# Leads the build's process group, and kills it when its pipe closes: also if the worker is killed.
_GUARD = """
import os, signal
signal.signal(signal.SIGTERM, signal.SIG_IGN)
os.read(0, 1)
os.killpg(0, signal.SIGKILL)
"""


class BuildFailed(jobs.PermanentError):
    """The command failed or ran out of time. The message ends with its last lines."""


def run(build: Build, values: Mapping[str, str], folder: Path) -> None:
    """Run the build in the folder. `values` fill its {placeholders} and RELEASE_* variables."""
    command = [_fill(argument, values) for argument in build.command]
    try:
        hidden = {key: secrets.secret(_fill(name, values)) for key, name in build.secrets.items()}
    except secrets.MissingSecret as error:
        raise BadInput(f"The build cannot start. {error}") from None
    environment = {
        **{name: os.environ[name] for name in INHERITED if name in os.environ},
        **{f"RELEASE_{name.upper()}": value for name, value in values.items()},
        **{name: _fill(value, values) for name, value in build.env.items()},
        **hidden,
    }
    log = _Log(hidden)
    deadline = time.monotonic() + build.timeout
    with _in_own_group(command, environment, folder) as process:
        assert process.stdout
        output = process.stdout.fileno()
        # Not until end of output: a daemon that the build left behind keeps the pipe open.
        while process.poll() is None and time.monotonic() < deadline:
            if not log.read(output, wait=0.1):
                time.sleep(0.01)
        status = process.returncode
        log.finish(output)
    if status is None:
        raise BuildFailed(f"The build was stopped after {build.timeout:g} seconds.{log.tail()}")
    if status:
        raise BuildFailed(f"The build ended with status {status}.{log.tail()}")


def _fill(template: str, values: Mapping[str, str]) -> str:
    return re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), template)


@contextlib.contextmanager
def _in_own_group(
    command: list[str], environment: dict[str, str], folder: Path
) -> Iterator[subprocess.Popen[bytes]]:
    guard_command = [sys.executable, "-I", "-S", "-c", _GUARD]
    with subprocess.Popen(guard_command, stdin=subprocess.PIPE, env={}, process_group=0) as guard:
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                process_group=guard.pid,
            )
        except OSError as error:
            raise BadInput(
                f"The build command {command[0]} cannot be run: {error.strerror}. It starts in "
                "an empty folder, so give a full path or start it with {root}/."
            ) from None
        try:
            yield process
        finally:
            os.killpg(guard.pid, signal.SIGTERM)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(GRACE_SECONDS)
            with contextlib.suppress(ProcessLookupError, PermissionError):  # Already empty.
                os.killpg(guard.pid, signal.SIGKILL)
            with process:  # Closes its pipe and reaps it.
                process.kill()


def _strings_in(secret: str) -> list[str]:
    """What a build may print of a secret once it has decoded it, as JSON or as a one-line key."""
    found = [secret.replace("\\n", "\n")]

    def collect(members: dict[str, object]) -> None:
        found.extend(value for value in members.values() if isinstance(value, str))

    with contextlib.suppress(ValueError, RecursionError):
        json.loads(secret, object_hook=collect)
    return found


class _Log:
    """Sends the build's output to the job's log, line by line, with its secrets masked."""

    def __init__(self, hidden: Mapping[str, str]) -> None:
        texts = [text for value in hidden.values() for text in (value, *_strings_in(value))]
        pieces = {line.strip() for text in texts for line in text.splitlines()}
        # Lines such as "}" in a JSON key give nothing away, and masking them would garble the log.
        pieces = {piece for piece in pieces if len(piece) > 3 or piece in hidden.values()}
        self._secrets = sorted(pieces, key=len, reverse=True)
        self._unfinished = b""
        self._last: deque[str] = deque(maxlen=15)

    def read(self, output: int, *, wait: float) -> bool:
        """Log what the pipe holds. False if it held nothing."""
        data = os.read(output, 1 << 20) if select.select([output], [], [], wait)[0] else b""
        *lines, rest = re.split(rb"[\r\n]", self._unfinished + data)
        self._unfinished = rest[:LONGEST_LINE]
        for line in lines:
            self._write(line)
        return bool(data)

    def finish(self, output: int) -> None:
        self.read(output, wait=0)
        self._write(self._unfinished)

    def tail(self) -> str:
        return "".join(f"\n{line}" for line in self._last)

    def _write(self, raw: bytes) -> None:
        line = re.sub(r"\x1b\[[0-9;]*[A-Za-z]|\x00", "", raw.decode(errors="replace"))
        for secret in self._secrets:
            line = line.replace(secret, "********")
        if line := line[:1000].rstrip():
            self._last.append(line)
            jobs.current().log(line)
