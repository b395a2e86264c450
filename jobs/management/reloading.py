"""`jobs worker --reload`: Django's reloader, made to outlive code that does not import."""

import logging
import os
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.apps import apps
from django.utils import autoreload

logger = logging.getLogger("jobs")

# The exit status with which a reloader reports a change.
CHANGED = 3


def run(function: Callable[[], object]) -> None:
    autoreload.autoreload_started.connect(_watch_own_apps)
    while True:
        try:
            autoreload.run_with_reloader(function)
            return
        except SystemExit as end:
            if end.code != 1 or os.environ.get(autoreload.DJANGO_AUTORELOAD_ENV):
                raise
        logger.warning("The worker could not start, and waits for the code to change.")
        _wait_for_a_change()


def _wait_for_a_change() -> None:
    reloader = autoreload.StatReloader()
    _watch_own_apps(reloader)
    try:
        reloader.run_loop()
    except SystemExit as end:
        if end.code != CHANGED:
            raise


def _watch_own_apps(sender: autoreload.BaseReloader, **kwargs: Any) -> None:
    """Handlers run in other processes, so this one does not import all that they use."""
    for app in apps.get_app_configs():
        if not Path(app.path).is_relative_to(sysconfig.get_path("purelib")):
            sender.watch_dir(Path(app.path), "**/*.py")
