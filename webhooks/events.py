"""A stored notification, decoded for the handlers that subscribed to it."""

from dataclasses import dataclass
from datetime import datetime

import jobs
from webhooks import fields
from webhooks.apple.notifications import decode as decode_apple
from webhooks.google.push import decode as decode_google
from webhooks.models import Kind, Notification
from webhooks.receiving.signatures import decode_github


@dataclass(frozen=True, slots=True)
class Event:
    id: str
    source: str
    type: str
    subtype: str
    payload: fields.Json
    received_at: datetime
    bundle_id: str
    app_id: int | None


def event(notification_id: int) -> Event:
    """The event that a subscribed handler was given the id of."""
    notification = Notification.objects.select_related("source").get(pk=notification_id)
    if notification.pruned_at:
        raise jobs.PermanentError(
            f"The payload of notification {notification_id} was pruned. To keep others for "
            'longer, raise WEBHOOKS["KEEP_PAYLOADS_DAYS"].'
        )
    source = notification.source
    return Event(
        id=notification.event_id,
        source=source.slug,
        type=notification.type,
        subtype=notification.subtype,
        payload=payload_of(notification),
        received_at=notification.received_at,
        bundle_id=source.bundle_id,
        app_id=source.app_id,
    )


def payload_of(notification: Notification) -> fields.Json:
    """The JSON inside the sender's envelope."""
    body = bytes(notification.body)
    match notification.source.kind:
        case Kind.APPLE:
            return decode_apple(body)
        case Kind.GOOGLE:
            return decode_google(body)
        case Kind.GITHUB:
            return decode_github(body)
        case _:
            return fields.parse(body)
