"""Commands that need no database work, and each of the others says how to get one."""

from typing import Any

import psycopg
from django.db.backends.postgresql import base

ADVICE = (
    "There is no database. Leave `waybill up` (in a clone, `manage.py up`) running in another "
    "terminal, or set DATABASE_URL."
)


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if not self.settings_dict["HOST"]:  # Settings that extend ours may have filled it in.
            raise psycopg.OperationalError(ADVICE)
        return super().get_new_connection(conn_params)
