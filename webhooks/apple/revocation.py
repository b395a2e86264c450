"""Asks Apple's OCSP responder whether a chain is still good, before anything is granted."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import jobs
from webhooks.apple.jws import Chain
from webhooks.stores import StoreTrouble

TRUST_FOR = 15 * 60
DOUBT_FOR = 15  # So that a backlog does not queue up behind a responder that hangs.


@dataclass(frozen=True, slots=True)
class _Answer:
    until: float
    problem: Callable[[], Exception] | None = None


_answers: dict[tuple[str, ...], _Answer] = {}
_asking = threading.Lock()


def check(chains: Iterable[Chain]) -> None:
    """Return only if the responder vouches for every chain. What it raises, a job retries."""
    for chain in chains:
        if chain.is_apples and (problem := _answer_for(chain).problem):
            raise problem()


def _answer_for(chain: Chain) -> _Answer:
    """One thread asks for the process. The others wait briefly, then let go of their worker."""
    key = chain.certificates[:2]
    if answer := _remembered(key):
        return answer
    if not _asking.acquire(timeout=3):
        return _Answer(0, _responder_is_down)
    try:
        _answers[key] = _remembered(key) or _ask(chain)
        return _answers[key]
    finally:
        _asking.release()


def _remembered(key: tuple[str, ...]) -> _Answer | None:
    answer = _answers.get(key)
    return answer if answer and answer.until > time.monotonic() else None


def _ask(chain: Chain) -> _Answer:
    from appstoreserverlibrary import signed_data_verifier as apple  # Late, as in `jws`.

    verifier = apple._ChainVerifier([chain.root])
    try:
        verifier.verify_chain(list(chain.certificates), True, int(chain.valid_from.timestamp()))
    except Exception as error:  # The library lets its parsers' own errors through.
        is_down = (
            isinstance(error, apple.VerificationException)
            and error.status == apple.VerificationStatus.RETRYABLE_VERIFICATION_FAILURE
        )
        return _Answer(time.monotonic() + DOUBT_FOR, _responder_is_down if is_down else _not_good)
    return _Answer(time.monotonic() + TRUST_FOR)


_responder_is_down = partial(jobs.RetryLater, 30, "Apple's revocation responder is unreachable.")
# The library reports a revoked certificate and a garbled reply alike, so both spend attempts.
_not_good = partial(
    StoreTrouble,
    "Apple's revocation responder did not vouch for the signing certificate: it is revoked, or "
    "the reply was unusable. Nothing was granted.",
)
