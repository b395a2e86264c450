"""Tries apps' credentials against the stores, with reads that disturb nothing."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from django.db import connections

import jobs
import jobs.http
from releases import metadata
from releases.errors import NotYet, Obsolete
from releases.models import App
from releases.states import Platform
from releases.stores import connect
from releases.stores.play import review

AT_ONCE = 8


@dataclass(frozen=True, slots=True)
class Probe:
    app: str
    platform: Platform
    problem: str  # Empty if the store knows the app, takes the key, and would take the text.


def probe(apps: Sequence[App]) -> list[Probe]:
    with ThreadPoolExecutor(AT_ONCE) as pool:
        asked = [pool.submit(_probe, app, platform) for app in apps for platform in app.platforms]
        return [one.result() for one in asked]


def _probe(app: App, platform: Platform) -> Probe:
    try:
        if platform == Platform.IOS:
            connect.apple(app).all("reviewSubmissions")  # A key with a lesser role cannot.
        else:
            review.check_access(connect.play(app), app.track)
        metadata.read(app, platform, str(app.last_build_number + 1))
    except (jobs.PermanentError, jobs.RetryLater, jobs.http.Unavailable, NotYet, Obsolete) as error:
        return Probe(app.slug, platform, str(error))
    finally:
        connections.close_all()  # This thread's, which the rate limit may have opened.
    return Probe(app.slug, platform, "")
