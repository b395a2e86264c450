"""What can be made to go wrong. Each is modelled on a public bug report."""

import difflib
import random
from collections.abc import Mapping

FAULTS = {
    "submit_dropped": "Apple answers the first submit with success and stores nothing.",
    "submit_dropped_always": "Apple does that to every submit.",
    "already_in_review": "The submit takes effect, but its reply is lost.",
    "already_in_review_other_build": "The version is in review with another build.",
    "version_not_ready": "The version lags after it is added to the submission.",
    "version_missing_screenshot": "The submit is refused, with the cause nested in the error.",
    "leftover_draft": "A draft already holds the version, and no more drafts are allowed.",
    "rejected_stays_open": "The previous version was rejected, and its submission is still open.",
    "withdrawn_looks_complete": "Someone withdraws the version, so its submission reads COMPLETE.",
    "upload_without_build": "The upload's last reply is lost, and no build shows for five reads.",
    "upload_failed": "Apple accepts the upload and then fails it.",
    "token_refused": "Apple's clock is 40 s behind, and it refuses one valid token.",
    "key_refused": "Apple refuses the key.",
    "app_info_locked": "The live app information, which cannot be changed, is listed first.",
    "first_version": "The app has never been released, so release notes are refused.",
    "rate_limited": "Each store answers 429 once.",
    "edit_invalidated": "A change in the Play Console ends the edit during the upload.",
    "upload_interrupted": "The connection is cut part of the way through the bundle.",
    "must_send_by_hand": "Play saves the release, but a person has to send it for review.",
    "track_hides_review": "The track says inProgress throughout a review that ends in rejection.",
    "version_code_used": "Play says that the version code is used, by this same bundle.",
    "version_code_other_hash": "Play says that, and lists another bundle.",
    "version_code_unlisted": "Play says that, and lists no such bundle.",
    "commit_ambiguous": "The first commit comes too early; the second lands and answers 500.",
    "daily_save_quota": "Commits are refused until the next day.",
}


def parse(text: str) -> tuple[str, float]:
    """NAME or NAME=RATE, where the rate is the share of apps that meet the fault."""
    name, has_rate, given = (part.strip() for part in text.partition("="))
    name = name.lower().replace("-", "_")
    if name not in FAULTS:
        close = difflib.get_close_matches(name, FAULTS, n=1)
        advice = f"Did you mean {close[0]}?" if close else f"The faults are {', '.join(FAULTS)}."
        raise ValueError(f"There is no fault {name[:60]!r}. {advice}")
    try:
        rate = float(given.removesuffix("%")) / (100 if "%" in given else 1) if has_rate else 1
    except ValueError:
        rate = -1
    if not 0 <= rate <= 1:
        raise ValueError(f"The rate of {name} must be from 0 to 1, such as {name}=0.3.")
    return name, rate


def deal(rates: Mapping[str, float], apps: int, seed: int) -> list[set[str]]:
    """Each app's faults. A fault that was asked for always meets at least one app."""
    hands: list[set[str]] = [set() for _ in range(apps)]
    for name, rate in rates.items():
        count = max(round(rate * apps), rate > 0)
        for hand in random.Random(f"{seed} {name}").sample(hands, count):
            hand.add(name)
    return hands
