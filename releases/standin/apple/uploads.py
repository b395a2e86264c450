"""Apple's rules for uploading a build."""

import threading
from pathlib import Path

from jobs.testing.server import HangUp
from releases.artifacts import identity
from releases.standin.apple.records import IosApp, Record, refuse
from releases.standin.apple.text import Attributes, Links, allow
from releases.standin.wire import Refuse, Reply, Request
from releases.states import Platform


class Uploads:
    part_size = 32 * 1024 * 1024

    def __init__(self, folder: Path, lock: threading.RLock) -> None:
        self.origin = ""
        self._folder, self._lock = folder, lock
        self._missing: dict[str, dict[int, int]] = {}  # For each file, lengths by offset.

    def create(self, attributes: Attributes, links: Links) -> Record:
        allow(attributes, "cfBundleShortVersionString", "cfBundleVersion", "platform")
        app = links["app"].app
        app.counts["uploads"] += 1
        upload = app.add("buildUploads", app.root, **attributes, state=_state("AWAITING_UPLOAD"))
        upload.links["build"] = None
        return upload

    def delete(self, upload: Record) -> None:
        if upload["state"]["state"] != "AWAITING_UPLOAD":
            raise refuse(409, "STATE_ERROR", "Only an unfinished upload can be deleted.")
        upload.app.remove(upload)

    def create_file(self, attributes: Attributes, links: Links) -> Record:
        allow(attributes, "assetType", "fileName", "fileSize", "uti")
        upload, size = links["buildUpload"], attributes["fileSize"]
        if upload.children("buildUploadFiles"):
            raise refuse(409, "STATE_ERROR", "The upload already has its file.")
        file = upload.app.add("buildUploadFiles", upload, **attributes)
        parts = {at: min(self.part_size, size - at) for at in range(0, size, self.part_size)}
        file["assetDeliveryState"] = {"state": "AWAITING_UPLOAD"}
        file["uploadOperations"] = [
            {
                "method": "PUT",
                "url": f"{self.origin}/parts/{file.id}/{offset}?signature=sample",
                "offset": offset,
                "length": length,
                "requestHeaders": [{"name": "Content-Type", "value": "application/octet-stream"}],
            }
            for offset, length in parts.items()
        ]
        self._missing[file.id] = parts
        (self._folder / file.id).touch()
        return file

    def receive_part(self, request: Request, file: Record | None, offset: int) -> Reply:
        """Called without the lock, so that a large file holds up nobody."""
        parts = {part["offset"]: part for part in file["uploadOperations"] or []} if file else {}
        if file is None or offset not in parts or request.query != {"signature": "sample"}:
            raise Refuse(Reply(403))
        if request.token or request.headers.get("content-type") != "application/octet-stream":
            raise Refuse(Reply(400))
        with (self._folder / file.id).open("r+b") as target:
            target.seek(offset)
            if request.copy_body(target, parts[offset]["length"]) != parts[offset]["length"]:
                raise Refuse(Reply(400))
        with self._lock:
            self._missing[file.id].pop(offset, None)
            file.app.counts["parts"] += 1
        return Reply()

    def finish_file(self, file: Record, attributes: Attributes, links: Links) -> None:
        allow(attributes, "uploaded")
        upload, app = file.parent, file.app
        assert upload
        if upload["state"]["state"] != "AWAITING_UPLOAD" or self._missing[file.id]:
            raise refuse(409, "STATE_ERROR", "The file is incomplete, or was already committed.")
        file.attributes |= {"assetDeliveryState": {"state": "COMPLETE"}, "uploadOperations": None}
        problem = self._problem(upload, self._folder / file.id)
        upload["state"] = _state("FAILED", problem) if problem else _state("PROCESSING")
        (self._folder / file.id).unlink()
        if app.strikes("upload_without_build"):
            raise HangUp

    def _problem(self, upload: Record, path: Path) -> tuple[str, str] | None:
        app, numbers = upload.app, (upload["cfBundleShortVersionString"], upload["cfBundleVersion"])
        if app.strikes("upload_failed"):
            return "ITMS-90683", "Missing purpose string in Info.plist."
        try:
            with path.open("rb") as file:
                found = identity.read(file, Platform.IOS)
        except ValueError as error:
            return "ITMS-90048", f"The archive is invalid: {error}."
        if (found.identifier, found.build_number) != (app.bundle_id, numbers[1]):
            return "ITMS-90055", "The bundle identifier or version does not match."
        for other in app.all("buildUploads"):
            is_same = (other["cfBundleShortVersionString"], other["cfBundleVersion"]) == numbers
            if is_same and other["state"]["state"] in ("PROCESSING", "COMPLETE"):
                return "ITMS-90189", "Redundant binary upload."
        return None


def after_reading_uploads(app: IosApp) -> None:
    """Processing takes one read."""
    for upload in app.all("buildUploads"):
        if upload["state"]["state"] == "PROCESSING":
            upload["state"] = _state("COMPLETE")
        is_hidden = upload["state"]["state"] == "COMPLETE" and not upload.links["build"]
        if is_hidden and not app.strikes("upload_without_build", 4, at="a read"):
            upload.links["build"] = app.add_build(upload["cfBundleVersion"])


def update_build(build: Record, attributes: Attributes, links: Links) -> None:
    allow(attributes, "usesNonExemptEncryption")
    if build["usesNonExemptEncryption"] is not None:
        raise refuse(409, "ENTITY_ERROR.ATTRIBUTE.INVALID", "The value is already set.")
    build.attributes |= attributes


def _state(state: str, error: tuple[str, str] | None = None) -> dict[str, object]:
    errors = [{"code": error[0], "description": error[1]}] if error else []
    return {"state": state, "errors": errors, "warnings": [], "infos": []}
