"""Google's token-signing keys, fetched about once an hour by each process."""

import logging
import threading
import time
from dataclasses import dataclass, field

import jwt

import jobs
from jobs import http
from webhooks import stores
from webhooks.errors import Reason, Rejected
from webhooks.models import Source

logger = logging.getLogger(__name__)

KEEP_FOR = 3600
KEEP_IN_AN_OUTAGE_FOR = 24 * 3600
ASK_AT_MOST_EVERY = 10  # Anyone can post a token with a key id that we have not seen.
_URL = "https://www.googleapis.com/oauth2/v3/certs"


@dataclass(slots=True)
class _Ring:
    keys: dict[str | None, jwt.PyJWK] = field(default_factory=dict)
    fetched_at: float = float("-inf")
    asked_at: float = float("-inf")
    lock: threading.Lock = field(default_factory=threading.Lock)


_rings: dict[str, _Ring] = {}


def signing_key(source: Source, key_id: str) -> jwt.PyJWK:
    """An unknown id is a forgery if the last fetch worked, and otherwise cannot be judged."""
    try:
        url = stores.address(source, _URL, "/google/certs")
    except stores.NoAccess as error:
        raise Rejected(Reason.CANNOT_VERIFY, str(error)) from None
    ring = _rings.setdefault(url, _Ring())
    if key_id not in ring.keys or time.monotonic() - ring.fetched_at > KEEP_FOR:
        with ring.lock:
            _refresh(ring, url)
    if key_id in ring.keys and time.monotonic() - ring.fetched_at < KEEP_IN_AN_OUTAGE_FOR:
        return ring.keys[key_id]
    if ring.asked_at > ring.fetched_at:
        raise Rejected(Reason.CANNOT_VERIFY, "Google's signing keys could not be fetched.")
    raise Rejected(Reason.BAD_SIGNATURE, "The token was not signed with a key of Google's.")


def _refresh(ring: _Ring, url: str) -> None:
    if time.monotonic() - ring.asked_at < ASK_AT_MOST_EVERY:
        return
    ring.asked_at = time.monotonic()
    try:
        keys = jwt.PyJWKSet.from_dict(stores.client(http.judge).get(url, timeout=3).json()).keys
    except (http.HttpError, jobs.RetryLater, ValueError, jwt.PyJWTError) as error:
        logger.warning("Google's signing keys could not be fetched: %s", error)
    else:
        ring.keys, ring.fetched_at = {key.key_id: key for key in keys}, ring.asked_at
