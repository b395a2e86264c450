import io
import json

import pytest
from django.core.management import call_command

from jobs.testing.server import serve
from tests.tournaments import judges
from tournaments.reading.recorded import Columns
from tournaments.reports.recorded import rank
from tournaments.testing import StandInModel


@pytest.fixture
def write(tmp_path):
    """Write a file from lines, or from bytes, and give its path."""

    def write(name, *lines):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        is_binary = lines and isinstance(lines[0], bytes)
        path.write_bytes(lines[0] if is_binary else "".join(f"{x}\n" for x in lines).encode())
        return path

    return write


@pytest.fixture
def rate(write):
    def rate(*lines, header="left,right,winner", columns=None, **options):
        return rank([write("results.csv", header, *lines)], columns or Columns(), **options)

    return rate


@pytest.fixture(autouse=True)
def court():
    """What the test judges were asked, and whom they are to fail on."""
    judges.court.asked.clear()
    judges.court.failing.clear()
    return judges.court


@pytest.fixture
def model(settings):
    """A stand-in model on loopback, which the settings point at."""
    stand_in = StandInModel()
    with serve(stand_in) as url:
        settings.TOURNAMENTS = {"LLM_URL": f"{url}/v1", "LLM_MODEL": "stand-in"}
        yield stand_in


@pytest.fixture
def command():
    """Run `tournaments …` in this process. Gives the output, parsed if it is JSON."""

    def command(*arguments):
        out = io.StringIO()
        call_command("tournaments", *map(str, arguments), stdout=out, stderr=io.StringIO())
        return json.loads(out.getvalue()) if "--json" in arguments else out.getvalue()

    return command
