"""What can go wrong, grouped by what the caller does about it."""

from django.db import models


class Reason(models.TextChoices):
    TOO_LARGE = "too_large", "Body too large"
    MALFORMED = "malformed", "Malformed body"
    BAD_SIGNATURE = "bad_signature", "Bad signature"
    UNTRUSTED_CHAIN = "untrusted_chain", "Untrusted certificate chain"
    STALE = "stale", "Timestamp out of tolerance"
    WRONG_APP = "wrong_app", "For another app"
    WRONG_ENVIRONMENT = "wrong_environment", "Environment not accepted"
    WRONG_SENDER = "wrong_sender", "From another sender"
    CANNOT_VERIFY = "cannot_verify", "Secret or keys unavailable"


class Rejected(Exception):
    """A payload that must not be stored. The message quotes nothing from it."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class ClaimError(Exception):
    """The claim changed nothing."""


class InvalidProof(ClaimError):
    """What the app sent is not a purchase of this app."""


class AlreadyClaimed(ClaimError):
    """The purchase belongs to another customer."""


class TryAgain(ClaimError):
    """The store could not be asked just now."""
