from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID, uuid5

from webhooks.models import Source

Headers = Mapping[str, str]

_NAMESPACE = UUID("0c1f5a0e-6f0b-4c57-9d4e-7b1d3c8a52e6")


@dataclass(frozen=True, slots=True)
class Delivery:
    """A verified event that is not stored yet."""

    source: Source
    body: bytes
    event_id: str
    type: str
    subtype: str = ""
    original_transaction_id: str = ""
    environment: str = ""
    sent_at: datetime | None = None
    uuid: UUID | None = None  # Only where the sender's id is unique across sources.

    @property
    def uuid_within_source(self) -> UUID:
        return uuid5(_NAMESPACE, f"{self.source.pk}:{self.event_id}")
