"""Store text from fastlane's folders, checked against each store's limits."""

from pathlib import Path
from typing import Any

from releases.errors import BadInput
from releases.metadata import deliver, supply
from releases.metadata.files import Reader
from releases.models import App
from releases.states import Platform


def read(app: App, platform: Platform, build_number: str) -> tuple[dict[str, Any], list[str]]:
    """The app's text for one store, and warnings. Raises BadInput with every fault found."""
    reader = Reader(app.root)
    text: dict[str, Any] = {}
    if platform == Platform.IOS:
        if app.metadata_dir:
            text = deliver.read(reader, _find(app, "metadata_dir"))
    elif app.android_metadata_dir:
        folder = _find(app, "android_metadata_dir")
        text = supply.read(reader, reader.entries(folder).get("android", folder), build_number)
    elif app.metadata_dir:
        folder = _find(app, "metadata_dir")
        if android := reader.entries(folder).get("android"):
            text = supply.read(reader, android, build_number)
        else:
            reader.warn(folder, "has no android folder, so no text is sent")
    return text, reader.finish()


def demo_password(app: App) -> str:
    """The reviewer's password. It is read when it is sent, so that no row ever holds it."""
    reader = Reader(app.root)
    password = deliver.read_password(reader, _find(app, "metadata_dir"))
    reader.finish()
    return password


def _find(app: App, field: str) -> Path:
    """The field may name the metadata folder itself, or a project or fastlane folder above it."""
    given, root = str(getattr(app, field)), app.root.resolve()
    folder = (root / given.replace("\\", "/")).resolve()
    if not folder.is_relative_to(root):
        raise BadInput(f'{field}: {given} is outside {root}. Move it, or set RELEASES["ROOT"].')
    if not folder.is_dir():
        raise BadInput(f"{field}: there is no folder {folder}.")
    inner = [folder / "fastlane" / "metadata", folder / "metadata"]
    return next(filter(Path.is_dir, inner), folder)
