"""App Store text, in the layout of fastlane's `deliver`."""

import re
from pathlib import Path
from typing import Any

from releases.metadata import locales
from releases.metadata.files import Field, Reader

VERSION_TEXT = {
    "description.txt": Field("description", 4000),
    "keywords.txt": Field("keywords", 100),
    "release_notes.txt": Field("whatsNew", 4000),
    "promotional_text.txt": Field("promotionalText", 170),
    "support_url.txt": Field("supportUrl", is_url=True),
    "marketing_url.txt": Field("marketingUrl", is_url=True),
}
APP_TEXT = {
    "name.txt": Field("name", 30),
    "subtitle.txt": Field("subtitle", 30),
    "privacy_url.txt": Field("privacyPolicyUrl", is_url=True),
    "apple_tv_privacy_policy.txt": Field("privacyPolicyText", 100_000),
}
VERSION = {"copyright.txt": Field("copyright")}
REVIEW = {
    "first_name.txt": Field("contactFirstName"),
    "last_name.txt": Field("contactLastName"),
    "phone_number.txt": Field("contactPhone"),
    "email_address.txt": Field("contactEmail"),
    "demo_user.txt": Field("demoAccountName"),
    "notes.txt": Field("notes", 4000),
}
CATEGORIES = {
    "primary_category.txt": Field("primaryCategory"),
    "primary_first_sub_category.txt": Field("primarySubcategoryOne"),
    "primary_second_sub_category.txt": Field("primarySubcategoryTwo"),
    "secondary_category.txt": Field("secondaryCategory"),
    "secondary_first_sub_category.txt": Field("secondarySubcategoryOne"),
    "secondary_second_sub_category.txt": Field("secondarySubcategoryTwo"),
}
NOT_LOCALES = {
    "android",
    "app_clip_review_information",
    "default",
    "fonts",
    "review_information",
    "screenshots",
    "trade_representative_contact_information",
}


def read(reader: Reader, folder: Path) -> dict[str, Any]:
    """The text as `stores.apple.text` takes it. It is saved in a row, so it has no password."""
    top = reader.entries(folder)
    defaults = reader.entries(top.get("default"))
    version_text, app_text = {}, {}
    for locale, path in reader.locales(folder, locales.APP_STORE, "the App Store", NOT_LOCALES):
        files = defaults | reader.entries(path)
        reader.warn_of_strays(files, VERSION_TEXT | APP_TEXT)
        version_text[locale] = reader.values(files, VERSION_TEXT)
        app_text[locale] = reader.values(files, APP_TEXT)
        if len(version_text[locale].get("keywords", "").encode()) > 100:
            reader.warn(files["keywords.txt"], "keywords are over 100 bytes; Apple may refuse them")
    if not version_text:
        reader.warn(folder, "has no App Store locale folder, such as en-US, so no text is sent")
    return {
        "version": reader.values(top, VERSION),
        "version_text": version_text,
        "app_text": app_text,
        "categories": _read_categories(reader, top),
        "review": reader.values(reader.entries(top.get("review_information")), REVIEW),
        "has_password": bool(read_password(reader, folder)),
    }


def read_password(reader: Reader, folder: Path) -> str:
    review = reader.entries(reader.entries(folder).get("review_information"))
    path = review.get("demo_password.txt")
    return reader.value(path, Field("demoAccountPassword")) if path else ""


def _read_categories(reader: Reader, files: dict[str, Path]) -> dict[str, str]:
    categories = {}
    for name, field in CATEGORIES.items():
        if name in files and (value := reader.value(files[name], field)):
            categories[field.name] = "_".join(value.upper().replace("&", " AND ").split())
            if not re.fullmatch(r"[A-Z_]{1,60}", categories[field.name]):
                reader.fault(files[name], f"{field.name} is not a category such as FOOD_AND_DRINK")
    return categories
