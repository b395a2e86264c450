"""Helpers for tests that wait on other processes."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

CHECKOUT = Path(__file__).resolve().parent.parent
MANAGE = [sys.executable, str(CHECKOUT / "manage.py")]


def wait_until(condition, timeout=30, *, interval=0.02):
    """Return the first true value of `condition()`, or fail the test after `timeout` seconds."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"The condition was still {value!r} after {timeout} s.")
        time.sleep(interval)
    return value


def manage(*arguments, check=True, **options):
    """Run `manage.py` in a process of its own, on the test database and Redis."""
    __tracebackhide__ = True
    command = [*MANAGE, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if check and done.returncode:
        pytest.fail(f"manage.py exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def have_ended(processes):
    """Whether each of these psutil processes is gone, or only waits to be reaped."""
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True
