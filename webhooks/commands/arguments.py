"""Reading the commands' arguments, and writing their times."""

import argparse
import difflib
from datetime import datetime

from django.core.management import CommandError
from django.utils import timezone

from webhooks.models import Source


def find_source(slug: str) -> Source:
    if source := Source.objects.filter(slug=slug).first():
        return source
    close = difflib.get_close_matches(slug, Source.objects.values_list("slug", flat=True), n=1)
    advice = f"Did you mean {close[0]!r}?" if close else "Add it with `webhooks add`."
    raise CommandError(f"There is no source {slug!r}. {advice}")


def find_reconcilable(slug: str) -> Source:
    source = find_source(slug)
    if not source.is_store:
        raise CommandError(f"{slug} is not an App Store or Google Play source.")
    if not source.is_active:
        raise CommandError(f"{slug} is inactive.")
    if not source.credentials:
        raise CommandError(f"{slug} has no credentials. Give them with `webhooks add --update`.")
    if not Source.objects.reconcilable().contains(source):
        raise CommandError(f"{slug} belongs to a stand-in, and none is running.")
    return source


def moment(text: str) -> datetime:
    try:
        value = datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError("write it as 2027-01-31 or 2027-01-31T09:00") from None
    value = value if value.tzinfo else timezone.make_aware(value)
    if value > timezone.now():
        raise argparse.ArgumentTypeError("it is in the future")
    return value


def show(when: datetime | None) -> str:
    return f"{timezone.localtime(when):%Y-%m-%d %H:%M %Z}" if when else "-"


def iso(when: datetime | None) -> str | None:
    return when.isoformat() if when else None
