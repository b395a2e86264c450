"""Compares a release's text with what App Store Connect holds, and writes the differences."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from releases.errors import BadInput, NeedsPerson, NotYet
from releases.stores.apple.client import AppleApp, Resource
from releases.stores.apple.errors import Refusal

EDITABLE_INFO = {"PREPARE_FOR_SUBMISSION", "READY_FOR_REVIEW", "REJECTED", "DEVELOPER_REJECTED"}
PASSWORD = "demoAccountPassword"


@dataclass(frozen=True, slots=True)
class Change:
    """One write: an update of the resource `target`, or the creation of one of that kind."""

    place: str
    target: Resource | str
    attributes: dict[str, Any] = field(repr=False)
    related: dict[str, Resource] = field(default_factory=dict)
    is_locked: bool = False

    def __str__(self) -> str:
        names = [name for name in self.attributes or self.related if name != "locale"]
        return f"{self.place} {', '.join(names)}"


def sync(store: AppleApp, version: Resource, text: Mapping[str, Any], password: str) -> list[str]:
    """Write what differs and read it back. Returns what was written."""
    written = []
    for change in differences(store, version, text, password):
        _write(store, change, password)
        written.append(str(change))
    # Without the password, which Apple need not show again.
    if written and (left := list(differences(store, store.api.get(version.path), text, ""))):
        raise NotYet(f"Apple does not show the new text yet: {'; '.join(map(str, left))}.")
    return written


def without_notes(text: Mapping[str, Any]) -> dict[str, Any]:
    """Apple refuses a whole write that gives an app's first version release notes."""
    kept = {
        locale: {name: value for name, value in fields.items() if name != "whatsNew"}
        for locale, fields in text.get("version_text", {}).items()
    }
    return {**text, "version_text": kept}


def with_release_type(text: Mapping[str, Any], version: Resource, manual: bool) -> dict[str, Any]:
    if not manual and version["releaseType"] != "MANUAL":
        return dict(text)  # A date that someone scheduled in App Store Connect is left alone.
    release_type = {"releaseType": "MANUAL" if manual else "AFTER_APPROVAL"}
    return {**text, "version": text.get("version", {}) | release_type}


def differences(
    store: AppleApp, version: Resource, text: Mapping[str, Any], password: str
) -> Iterator[Change]:
    """Each part is read only when its turn comes, since adding a locale to one adds it to both."""
    if changed := _changed(version, text.get("version", {})):
        yield Change("version", version, changed)
    if wanted := text.get("version_text"):
        yield from _localized(store, version, "appStoreVersion", wanted)
    if any(text.get("app_text", {}).values()) or text.get("categories"):
        yield from _app_info(store, text["app_text"], text["categories"])
    if wanted := text.get("review", {}) | ({PASSWORD: password} if password else {}):
        if "demoAccountName" in wanted:
            wanted["demoAccountRequired"] = True
        detail = store.api.get_optional(f"{version.path}/appStoreReviewDetail")
        if detail is None:
            yield Change("review", "appStoreReviewDetails", wanted, {"appStoreVersion": version})
        elif changed := _changed(detail, wanted):
            yield Change("review", detail, changed)


def _app_info(
    store: AppleApp, wanted: dict[str, dict[str, str]], categories: dict[str, str]
) -> Iterator[Change]:
    infos = store.all("appInfos", {"include": ",".join(categories)} if categories else None)
    infos = [info for info in infos if info["state"] != "REPLACED_WITH_NEW_INFO"]
    if not infos:
        raise NotYet("Apple does not list the app's information yet.")
    # There can be a live one as well, in either order.
    info = min(
        infos,
        key=lambda one: (
            one["state"] not in EDITABLE_INFO,
            one["state"] == "READY_FOR_DISTRIBUTION",
        ),
    )
    is_locked = info["state"] not in EDITABLE_INFO
    moved = {
        name: Resource.named("appCategories", category)
        for name, category in categories.items()
        if getattr(info.related(name), "id", None) != category
    }
    if moved:
        yield Change("app", info, {}, moved, is_locked)
    yield from _localized(store, info, "appInfo", wanted, is_locked)


def _localized(
    store: AppleApp,
    parent: Resource,
    name: str,
    wanted: dict[str, dict[str, str]],
    is_locked: bool = False,
) -> Iterator[Change]:
    kind = f"{name}Localizations"
    held = {one["locale"]: one for one in store.api.all(f"{parent.path}/{kind}")}
    for locale, fields in wanted.items():
        if locale not in held:
            if fields:
                yield Change(locale, kind, fields | {"locale": locale}, {name: parent}, is_locked)
        elif changed := _changed(held[locale], fields):
            yield Change(locale, held[locale], changed, {}, is_locked)


def _changed(resource: Resource, wanted: Mapping[str, Any]) -> dict[str, Any]:
    def tidy(value: Any) -> Any:
        return value.replace("\r\n", "\n").strip() if isinstance(value, str) else value

    return {name: value for name, value in wanted.items() if tidy(resource[name]) != value}


def _write(store: AppleApp, change: Change, password: str) -> None:
    if change.is_locked:
        raise NeedsPerson(
            f"Apple has locked the app's information, so this cannot be changed: {change}. Put "
            "the store's values back in the files, or retry once App Store Connect can edit them."
        )
    if change.target == "appInfoLocalizations" and "name" not in change.attributes:
        raise BadInput(f"{change.place}/name.txt is missing, and a new locale needs a name.")
    try:
        if isinstance(change.target, str):
            store.api.create(change.target, change.attributes, **change.related)
        else:
            store.api.update(change.target, change.attributes, **change.related)
    except Refusal as refusal:
        said = str(refusal).replace(password, "********") if password else refusal
        raise BadInput(f"Apple refused {change}. {said}") from None
