"""Posts queued notifications to a site, as badly as asked."""

import random
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import httpx
from django.test import Client

from webhooks.testing.app import Parcel

NO_ANSWER = 0


@dataclass(frozen=True, slots=True)
class Report:
    statuses: Counter[int]  # The last answer to each post.
    dropped: int


def scramble(
    parcels: Sequence[Parcel], rng: random.Random, *, duplicates: int, shuffle: bool, drop: float
) -> tuple[list[Parcel], int]:
    """The posts to make, and how many notifications were left out."""
    lost = set(rng.sample(range(len(parcels)), round(len(parcels) * drop)))
    kept = [parcel for index, parcel in enumerate(parcels) if index not in lost]
    posts = [parcel for parcel in kept for _ in range(1 + duplicates)]
    if shuffle:
        rng.shuffle(posts)
    return posts, len(lost)


def post_all(posts: Sequence[Parcel], site: str, *, threads: int, patience: float) -> Counter[int]:
    """With no site, Django's test client posts in this thread, inside the test's transaction."""
    if not site:
        client = Client()
        return Counter(_post_here(client, parcel) for parcel in posts)
    deadline = time.monotonic() + patience
    with (
        httpx.Client(base_url=site, timeout=30, trust_env=False) as http,
        ThreadPoolExecutor(threads) as pool,
    ):
        return Counter(pool.map(lambda parcel: _post(http, parcel, deadline), posts))


def _post_here(client: Client, parcel: Parcel) -> int:
    path, headers = parcel.app.source.path, parcel.app.headers()
    response = client.post(path, parcel.body, "application/json", secure=True, headers=headers)
    return _note(parcel, response.status_code)


def _post(http: httpx.Client, parcel: Parcel, deadline: float) -> int:
    while True:
        headers = {"Content-Type": "application/json", **parcel.app.headers()}
        try:
            status = http.post(
                parcel.app.source.path, content=parcel.body, headers=headers
            ).status_code
        except httpx.TransportError:
            status = NO_ANSWER
        if _note(parcel, status) == httpx.codes.OK or time.monotonic() > deadline:
            return status
        time.sleep(0.2)


def _note(parcel: Parcel, status: int) -> int:
    results = {200: "SUCCESS", NO_ANSWER: "NO_RESPONSE"}
    parcel.attempts.append(results.get(status, "UNSUCCESSFUL_HTTP_RESPONSE_CODE"))
    return status
