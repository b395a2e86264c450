"""Handlers for the tests that run real worker processes."""

import asyncio
import os
import re
import signal
import time

from django.db.models import F

import jobs
from jobs import http
from tests.jobs.shop.models import Counter, Mark

jobs.queue("shop", lease=2)
jobs.queue("shop-other")

_hoard = []


def mark(name, **fields):
    return Mark.objects.create(name=name, pid=os.getpid(), **{"at": time.time(), **fields})


@jobs.handler(name="nap", queue="shop", max_attempts=1)
def nap(seconds: float = 0, name: str = ""):
    """Sleeps in short slices, so that it can be interrupted."""
    if name:
        mark(name)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(0.01)
    return name or None


@jobs.handler(name="span", queue="shop-other", group_by=["tenant"], backoff=lambda attempt: 0.05)
def span(tenant: str, seconds: float = 0, n: int = 0, fail_first: bool = False):
    began = time.time()
    time.sleep(seconds)
    if fail_first and jobs.current().attempt == 1:
        raise RuntimeError("Not yet.")
    mark(f"{tenant}:{n}", at=began, until=time.time())


@jobs.handler(name="plain_span", queue="shop-other")
def plain_span(seconds: float = 0):
    span("plain", seconds)


@jobs.handler(name="count", queue="shop", atomic=True, max_attempts=1)
def count(name: str, seconds: float = 0, then: str = ""):
    Counter.objects.filter(name=name).update(value=F("value") + 1)
    if seconds:
        time.sleep(seconds)
    if then == "raise":
        raise RuntimeError("Undo me.")


@jobs.handler(name="write", queue="shop", atomic=True, max_attempts=1)
def write(name: str, seconds: float = 0):
    mark(name)
    if seconds:
        time.sleep(seconds)


@jobs.handler(name="poison", queue="shop")
def poison():
    os.kill(os.getpid(), signal.SIGKILL)


@jobs.handler(name="stubborn", queue="shop", timeout=0.3, max_attempts=1)
def stubborn(how: str):
    if how == "swallow":
        while True:
            try:
                time.sleep(0.01)
            except Exception:
                continue
    elif how == "return":
        try:
            nap(60)
        except BaseException:
            return "done, honestly"
    elif how == "sleep":
        time.sleep(60)
    return re.fullmatch(r"(a+)+b", "a" * 60)  # A C call that keeps the GIL.


@jobs.handler(name="hog", queue="shop", max_attempts=1)
def hog(seconds: int):
    import ctypes

    mark("hog")
    ctypes.PyDLL(None).sleep(seconds)  # PyDLL keeps the GIL.


@jobs.handler(name="async_nap", queue="shop", timeout=1, max_attempts=1)
async def async_nap(seconds: float):
    await Mark.objects.acreate(name=f"async {jobs.current().id}")
    await asyncio.sleep(seconds)
    return id(asyncio.get_running_loop())


@jobs.handler(name="chatty", queue="shop")
def chatty(seconds: float):
    jobs.current().progress(1, 2, "half")
    jobs.current().log("still here")
    nap(seconds)


@jobs.handler(name="chatty_write", queue="shop", atomic=True)
def chatty_write(seconds: float):
    mark("written")
    chatty(seconds)


@jobs.handler(name="hoard", queue="shop", max_attempts=1)
def hoard(megabytes: int, then_raise: bool = False):
    block = b"x" * (megabytes * 2**20)
    if then_raise:
        raise RuntimeError(len(block))
    _hoard.append(block)
    return os.getpid()


@jobs.handler(name="fetch", queue="shop")
def fetch(url: str):
    with http.Client(limit=("shop api", "10/s"), trust_env=False) as client:
        client.get(url)


@jobs.handler(name="submit", queue="shop", max_attempts=1)
def submit():
    """Its effect lands, shows only a second later, and its worker dies before it can say so."""
    mark("submitted")
    os.kill(os.getpid(), signal.SIGKILL)


@submit.verify(every=0.1, within=30)
def was_submitted():
    return Mark.objects.filter(name="submitted", at__lt=time.time() - 2).exists()


@jobs.handler(name="needs_mending", queue="shop", max_attempts=1)
def needs_mending(complaint: str):
    if not Mark.objects.filter(name="mended").exists():
        raise RuntimeError(complaint)


@jobs.handler(name="total", queue="shop-other")
def total():
    return len(jobs.current().results)


if os.environ.get("SHOP_SCHEDULE"):
    jobs.schedule(nap, every=0.5, kwargs={"name": "tick"})
if os.environ.get("SHOP_MISTAKE"):
    jobs.handler(name="nap")(mark)


def rq_job(name):
    """A host's own django-rq job."""
    mark(name)
