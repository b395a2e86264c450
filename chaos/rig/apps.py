"""The harness's side of `chaos.load.apps_driver`."""

import json
import sys
from typing import Any

from chaos.load import terms
from chaos.rig.site import Site
from chaos.rig.waiting import wait_for


class Apps:
    """Make it before any host, since workers learn of the stand-ins from their environment."""

    def __init__(self, site: Site, seed: int) -> None:
        self._site = site
        self._driver = site.spawn(
            "apps", [sys.executable, "-m", "chaos.load.apps_driver", str(seed)]
        )
        site.env |= self._read("apps-ready")
        # The apps' own leases are longer than the faults that are meant to outlast them.
        site.database.rows(
            "UPDATE jobs_queue SET override = %s", json.dumps({"lease": terms.LEASE})
        )

    def ask_to_finish(self) -> None:
        (self._site.folder / "apps-finish").touch()

    def collect(self) -> dict[str, int]:
        """Add the driver's findings to the site's, and return its counts."""
        findings = self._read("apps-done")
        self._site.complaints += map(tuple, findings["complaints"])
        return dict(findings["counts"])

    def _read(self, name: str) -> Any:
        path = self._site.folder / name
        wait_for(lambda: path.exists() or not self._driver.is_running, 400)
        if not path.exists():
            raise RuntimeError((self._site.folder / "apps.log").read_text()[-2000:])
        return json.loads(path.read_text())
