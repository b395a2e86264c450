from django.contrib import admin

from webhooks.admin.logs import ChangeAdmin, ImportItemAdmin
from webhooks.admin.notifications import NotificationAdmin
from webhooks.admin.sources import SourceAdmin
from webhooks.admin.subscriptions import SubscriptionAdmin
from webhooks.models import Change, ImportItem, Notification, Source, Subscription


def register(site: admin.AdminSite) -> None:
    """Add the pages to an admin site of your own. The default site has them already."""
    site.register(Source, SourceAdmin)
    site.register(Notification, NotificationAdmin)
    site.register(Subscription, SubscriptionAdmin)
    site.register(Change, ChangeAdmin)
    site.register(ImportItem, ImportItemAdmin)


register(admin.site)
