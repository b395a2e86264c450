"""Sends each request directly, or through the proxy that the environment names.

httpx would do this itself, but it sends loopback to the proxy too, and it cannot be constructed
while NO_PROXY holds an IPv6 range, as it does in many clusters.
"""

import urllib.request
from typing import Any

import httpx

# What a client passes on to its connections.
OPTIONS = ("verify", "cert", "http1", "http2", "limits")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")  # A proxy's loopback is not ours.


class Router(httpx.BaseTransport):
    """One pool of connections for direct calls, and one for each scheme that has a proxy."""

    def __init__(self, **options: Any) -> None:
        named = urllib.request.getproxies()
        self._direct = httpx.HTTPTransport(**options)
        self._proxied = {
            scheme: httpx.HTTPTransport(proxy=url if "://" in url else f"http://{url}", **options)
            for scheme in ("http", "https")
            if (url := named.get(scheme) or named.get("all"))
        }

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        pool = self._proxied.get(url.scheme)
        if not pool or url.host in _LOOPBACK or urllib.request.proxy_bypass(url.netloc.decode()):
            pool = self._direct
        return pool.handle_request(request)

    def close(self) -> None:
        for pool in (self._direct, *self._proxied.values()):
            pool.close()
