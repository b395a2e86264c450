"""Apple's rules for versions and their text."""

from typing import Any

from releases.standin.apple.records import (
    APP_TEXT,
    EDITABLE,
    RELEASED,
    VERSION_TEXT,
    Record,
    refuse,
)

Attributes = dict[str, Any]
Links = dict[str, Record]
LIMITS = {"description": 4000, "keywords": 100, "whatsNew": 4000, "promotionalText": 170}
LIMITS |= {"name": 30, "subtitle": 30, "notes": 4000}
VERSION_FIELDS = ("versionString", "copyright", "releaseType")
REVIEW_FIELDS = (
    *("contactFirstName", "contactLastName", "contactPhone", "contactEmail", "notes"),
    *("demoAccountName", "demoAccountPassword", "demoAccountRequired"),
)


def allow(attributes: Attributes, *names: str) -> None:
    for name, value in attributes.items():
        if name not in names:
            raise refuse(409, "ENTITY_ERROR.ATTRIBUTE.UNKNOWN", f"'{name}' is not an attribute.")
        if name in LIMITS and len(value) > LIMITS[name]:
            raise refuse(409, "ENTITY_ERROR.ATTRIBUTE.INVALID.TOO_LONG", f"'{name}' is too long.")
        if name.endswith("Url") and not value.startswith(("https://", "http://")):
            raise refuse(409, "ENTITY_ERROR.ATTRIBUTE.TYPE", f"'{name}' is not a URI.")
        if name == "description" and max(value, default="") > "\uffff":
            raise refuse(409, "ENTITY_ERROR.ATTRIBUTE.INVALID", "'description' cannot hold emoji.")


def require_editable(version: Record, detail: str = "The version cannot be edited now.") -> None:
    """An open submission holds its version, even one that was rejected."""
    is_held = any(
        submission.links["appStoreVersionForReview"] is version
        and submission["state"] == "CANCELING"
        for submission in version.app.all("reviewSubmissions")
    )
    if is_held or version["appVersionState"] not in EDITABLE:
        raise refuse(409, "STATE_ERROR", detail)


def create_version(attributes: Attributes, links: Links) -> Record:
    allow(attributes, "platform", *VERSION_FIELDS)
    app = links["app"].app
    for other in app.all("appStoreVersions"):
        if other["appVersionState"] not in RELEASED:
            raise refuse(409, "STATE_ERROR", "You cannot create a new version in this state.")
        if other["versionString"] == attributes["versionString"]:
            raise refuse(409, "ENTITY_ERROR", "The version number has been previously used.")
    version = app.add_version(attributes["versionString"])
    version.attributes |= attributes
    return version


def update_version(version: Record, attributes: Attributes, links: Links) -> None:
    allow(attributes, *VERSION_FIELDS)
    if "versionString" in attributes:
        require_editable(version, "The attribute 'versionString' can not be modified.")
    require_editable(version)
    version.attributes |= attributes


def attach_build(version: Record, build: Record) -> None:
    detail = "The specified pre-release build could not be added."
    require_editable(version, detail)
    if build.app is not version.app or build["processingState"] != "VALID":
        raise refuse(409, "ENTITY_ERROR.RELATIONSHIP.INVALID", detail)
    version.links["build"] = build


def create_version_text(attributes: Attributes, links: Links) -> Record:
    version, locale = links["appStoreVersion"], attributes.pop("locale")
    _check_version_text(version, attributes)
    _add_locale(version, locale, version.app.root["name"])
    text = version.children("appStoreVersionLocalizations")[-1]
    text.attributes |= attributes
    return text


def update_version_text(text: Record, attributes: Attributes, links: Links) -> None:
    assert text.parent
    _check_version_text(text.parent, attributes)
    text.attributes |= attributes


def create_app_text(attributes: Attributes, links: Links) -> Record:
    info, locale = links["appInfo"], attributes.pop("locale")
    _check_app_text(info, attributes)
    _add_locale(info.app.version, locale, attributes["name"])
    text = info.children("appInfoLocalizations")[-1]
    text.attributes |= attributes
    return text


def update_app_text(text: Record, attributes: Attributes, links: Links) -> None:
    assert text.parent
    _check_app_text(text.parent, attributes)
    text.attributes |= attributes


def update_app_info(info: Record, attributes: Attributes, links: Links) -> None:
    _check_app_text(info, attributes)
    info.links |= links


def create_review_detail(attributes: Attributes, links: Links) -> Record:
    allow(attributes, *REVIEW_FIELDS)
    version = links["appStoreVersion"]
    if version.links.get("appStoreReviewDetail"):
        raise refuse(409, "STATE_ERROR.ALREADY_EXISTS", "The version has review details.")
    detail = version.app.add("appStoreReviewDetails", version, **attributes)
    version.links["appStoreReviewDetail"] = detail
    return detail


def update_review_detail(detail: Record, attributes: Attributes, links: Links) -> None:
    allow(attributes, *REVIEW_FIELDS)
    detail.attributes |= attributes


def _check_version_text(version: Record, attributes: Attributes) -> None:
    allow(attributes, *VERSION_TEXT)
    if "whatsNew" in attributes and len(version.app.all("appStoreVersions")) == 1:
        raise refuse(409, "STATE_ERROR", "Attribute 'whatsNew' cannot be edited at this time.")
    if attributes.keys() - {"promotionalText"}:
        require_editable(version)


def _check_app_text(info: Record, attributes: Attributes) -> None:
    allow(attributes, *APP_TEXT)
    if info["state"] not in EDITABLE:
        code = "ENTITY_ERROR.ATTRIBUTE.INVALID.INVALID_STATE"
        raise refuse(409, code, "The field can not be modified in the current state.")


def _add_locale(version: Record, locale: str, name: str) -> None:
    if any(text["locale"] == locale for text in version.children("appStoreVersionLocalizations")):
        raise refuse(409, "ENTITY_ERROR.ATTRIBUTE.INVALID.DUPLICATE", f"{locale} already exists.")
    version.app.add_locale(locale, version, version.app.all("appInfos")[-1], name)
