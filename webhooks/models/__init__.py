from webhooks.models.changes import Change, ChangeKind
from webhooks.models.choices import Environment, Kind, Origin
from webhooks.models.notifications import Notification, Rejection
from webhooks.models.progress import Cursor, ImportItem
from webhooks.models.sources import Source
from webhooks.models.subscriptions import ProductType, State, Subscription, Transaction

__all__ = [
    "Change",
    "ChangeKind",
    "Cursor",
    "Environment",
    "ImportItem",
    "Kind",
    "Notification",
    "Origin",
    "ProductType",
    "Rejection",
    "Source",
    "State",
    "Subscription",
    "Transaction",
]
