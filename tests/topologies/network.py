"""Network namespaces: one for the servers, linked to one for each host. None has a way out."""

import ctypes
import secrets
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from config.servers.child import Will

SERVERS = "192.0.2.1"


class Network:
    def __init__(self, hosts):
        prefix = f"waybill-{secrets.token_hex(3)}"
        self.hub = f"{prefix}-servers"
        self.hosts = [f"{prefix}-{number}" for number in range(hosts)]

    def __enter__(self):
        if not (shutil.which("ip") and shutil.which("nft")):
            pytest.skip("Network namespaces need iproute2 and nftables")
        with ExitStack() as stack:
            try:
                self._build(stack)
            except subprocess.CalledProcessError as error:
                pytest.skip(f"Network namespaces cannot be made here: {error.stderr.strip()}")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _build(self, stack):
        for name in [self.hub, *self.hosts]:
            _run(f"ip netns add {name}")
            stack.callback(Will("ip", "netns", "delete", name).revoke)
            stack.callback(_run, f"ip netns delete {name}")
        _run(f"ip -n {self.hub} link add bridge0 up type bridge")
        _run(f"ip -n {self.hub} address add {SERVERS}/24 dev bridge0")
        for number, host in enumerate(self.hosts):
            _run(f"ip -n {self.hub} link add to{number} type veth peer eth0 netns {host}")
            _run(f"ip -n {self.hub} link set to{number} master bridge0 up")
            _run(f"ip -n {host} address add 192.0.2.{number + 2}/24 dev eth0")
            _run(f"ip -n {host} link set eth0 up")
        self._filter("add table ip cut")
        self._filter("add chain ip cut in { type filter hook input priority 0 ; }")
        self._filter("add chain ip cut out { type filter hook output priority 0 ; }")

    @contextmanager
    def among_the_servers(self):
        """Processes that this thread starts inside the block live in the servers' namespace."""
        with Path("/proc/thread-self/ns/net").open() as home:
            with Path("/run/netns", self.hub).open() as hub:
                _enter(hub)
            try:
                yield
            finally:
                _enter(home)

    def cut_off(self, number):
        self._filter(f"add rule ip cut in ip saddr 192.0.2.{number + 2} drop")
        self._filter(f"add rule ip cut out ip daddr 192.0.2.{number + 2} drop")

    def heal(self):
        self._filter("flush table ip cut")

    def _filter(self, rule):
        _run(f"ip netns exec {self.hub} nft {rule}")


def _run(command):
    subprocess.run(command.split(), check=True, capture_output=True, text=True)


def _enter(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
        raise OSError(ctypes.get_errno(), "The namespace cannot be entered")
