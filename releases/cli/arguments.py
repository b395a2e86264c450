"""Turns the words of a command line into apps and options."""

import argparse
import difflib
from collections.abc import Callable, Sequence
from typing import TypeVar

from django.core.exceptions import ValidationError
from django.core.management.base import CommandError

from releases.models import App
from releases.planning import Source
from releases.states import Platform

T = TypeVar("T")


def add_apps(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("apps", nargs="*", metavar="APP", help="by slug")
    parser.add_argument("--all", action="store_true", help="every active app")
    parser.add_argument("--platform", type=lambda text: text.lower(), choices=Platform.values)


def add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--build-number", metavar="N", help="instead of the app's next")
    for suffix in ("ipa", "aab"):
        about = "a ready-made file, instead of a build; {app} stands for the slug"
        parser.add_argument(f"--{suffix}", metavar="FILE", help=about)


def add_waiting(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--no-wait", action="store_true", help="return once it is enqueued")
    choice.add_argument("--work", action="store_true", help="run workers until it is done")


def explained(parse: Callable[[str], T]) -> Callable[[str], T]:
    """An argparse type that shows the parser's own message."""

    def convert(text: str) -> T:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def parse_track(text: str) -> str:
    try:
        return str(App._meta.get_field("track").clean(text, None))
    except ValidationError as error:
        raise ValueError(" ".join(error.messages)) from None


def platform(options: argparse.Namespace) -> Platform | None:
    return options.platform and Platform(options.platform)


def source(options: argparse.Namespace) -> Source:
    files = {Platform.IOS: options.ipa, Platform.ANDROID: options.aab}
    return Source(options.build_number, {key: path for key, path in files.items() if path})


def chosen_apps(options: argparse.Namespace) -> list[App]:
    if options.all == bool(options.apps):
        raise CommandError("Name one or more apps, or give --all, but not both.")
    if options.apps:
        return named_apps(options.apps)
    wanted = platform(options)
    apps = [app for app in active_apps() if wanted is None or wanted in app.platforms]
    if not apps:
        raise CommandError(f"No active app is on {wanted}.")
    return apps


def active_apps() -> list[App]:
    if apps := list(App.objects.real().filter(is_active=True)):
        return apps
    raise CommandError("There are no active apps. Add them in admin or with `releases import`.")


def named_apps(words: Sequence[str]) -> list[App]:
    slugs = dict.fromkeys(slug for word in words for slug in word.split(",") if slug)
    # In this order a real app has the last word over a demo's of the same name.
    found = App.objects.select_related("rehearsal").filter(slug__in=slugs).order_by("rehearsal")
    apps = {app.slug: app for app in found}
    for slug in slugs.keys() - apps.keys():
        close = difflib.get_close_matches(slug, App.objects.values_list("slug", flat=True), n=1)
        advice = f"Did you mean {close[0]}?" if close else "`releases import` adds apps."
        raise CommandError(f"There is no app {slug!r}. {advice}")
    return [apps[slug] for slug in slugs]
