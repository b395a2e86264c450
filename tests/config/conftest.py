import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from config.servers import Child
from tests.support import CHECKOUT, MANAGE, wait_until

KEPT = re.compile(r"(?i)PATH|HOME|LANG|LC_.*|TMPDIR|.*_(CERTS?|BUNDLE|PROXY)(_.*)?|UV_.*")


@pytest.fixture
def bare_environment(tmp_path):
    """The environment of someone who has set nothing, but for where the data goes."""
    data = tmp_path / "data"
    kept = {name: value for name, value in os.environ.items() if KEPT.fullmatch(name)}
    yield kept | {"WAYBILL_DATA_DIR": str(data), "PORT": "0"}
    if (data / "postgres").is_symlink():
        shutil.rmtree((data / "postgres").resolve())


class Up(Child):
    def __init__(self, command, log, environment):
        self.log = log
        with log.open("w") as output:
            super().__init__(command, env=environment, stdout=output, stderr=output, cwd=log.parent)

    def wait_for_banner(self):
        wait_until(lambda: "Ctrl-C" in self.log.read_text() or not self.is_running, timeout=150)
        assert self.is_running, self.log.read_text()
        self.url, self.password = re.search(
            r"up at (\S+)/admin/\n.* password (\S+)", self.log.read_text()
        ).groups()


@pytest.fixture
def up(tmp_path, bare_environment):
    """Start `up`, and return once it has printed its address."""
    with ExitStack() as stack:

        def start(*arguments, program=MANAGE):
            command = [*program, "up", *arguments]
            process = stack.enter_context(Up(command, tmp_path / "up.log", bare_environment))
            process.wait_for_banner()
            return process

        yield start


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The `bin` folder of a new environment that has the built wheel, with no extra."""
    folder = tmp_path_factory.mktemp("installed")

    def uv(*arguments):
        subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True, cwd=folder)

    uv("build", "--wheel", "--out-dir", folder, CHECKOUT)
    uv("venv", "--python", sys.executable, "venv")
    pins = ["--constraints", CHECKOUT / "requirements.txt"]
    uv("pip", "install", "--compile-bytecode", "--python", "venv", *pins, *folder.glob("*.whl"))
    return folder / "venv" / "bin"
