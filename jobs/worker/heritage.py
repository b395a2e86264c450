"""What a fresh interpreter must be told in order to be this one's worker."""

import json
import os
import sys

from django.db import connections

# A test runner renames the databases in memory. Its workers must not open the real ones.
_DATABASES = "WAYBILL_DATABASE_NAMES"
# In a host without LOGGING, workers that a command started leave the terminal to that command.
QUIET = "WAYBILL_QUIET"


def environment() -> dict[str, str]:
    """Lets it import whatever this one can, and points it at the same databases."""
    names = {alias: str(connections[alias].settings_dict["NAME"]) for alias in connections}
    path = os.pathsep.join(folder or "." for folder in sys.path)
    return {**os.environ, "PYTHONPATH": path, _DATABASES: json.dumps(names)}


def adopt_databases() -> None:
    """At start-up. The variable is removed, so that programs which handlers run do not get it."""
    for alias, name in json.loads(os.environ.pop(_DATABASES, "{}")).items():
        if alias in connections and str(connections[alias].settings_dict["NAME"]) != name:
            database = connections[alias]
            database.close()  # An app that started before this one may have used it.
            if hasattr(database, "close_pool"):
                database.close_pool()
            database.settings_dict["NAME"] = name
