"""Google's resumable upload."""

import hashlib
import re
import threading
import uuid
from dataclasses import dataclass
from pathlib import Path

from jobs.testing.server import HangUp
from releases.artifacts import identity
from releases.standin.play.records import AndroidApp, Edit, refuse
from releases.standin.wire import Reply, Request
from releases.states import Platform

GRAIN = 256 * 1024


@dataclass
class Session:
    edit: Edit
    path: Path
    size: int
    held: int = 0
    result: Reply | None = None


class Uploads:
    def __init__(self, folder: Path, lock: threading.RLock) -> None:
        self._folder, self._lock = folder, lock
        self._sessions: dict[str, Session] = {}

    def begin(self, request: Request, edit: Edit) -> Reply:
        if request.query != {"uploadType": "resumable"}:
            raise refuse(400, "Only resumable uploads are taken here.")
        if request.headers.get("x-upload-content-type") != "application/octet-stream":
            raise refuse(400, "The media type is not supported.")
        name, size = uuid.uuid4().hex, int(request.headers["x-upload-content-length"])
        self._sessions[name] = Session(edit, self._folder / name, size)
        self._sessions[name].path.touch()
        location = f"{request.origin}{request.path}?uploadType=resumable&upload_id={name}"
        return Reply(headers={"Location": location})

    def receive(self, request: Request, app: AndroidApp, package: str) -> Reply:
        """Called without the lock, so that a large file holds up nobody."""
        session = self._sessions.get(request.query.get("upload_id", ""))
        if session is None:
            raise refuse(404, "There is no such upload.")
        span = re.fullmatch(r"bytes (?:\*|(\d+)-(\d+))/(\d+)", request.headers["content-range"])
        if span is None or int(span[3]) != session.size:
            raise refuse(400, "The Content-Range is not valid.")
        if span[1]:
            self._take(request, app, session, int(span[1]), int(span[2]) + 1)
        with self._lock:
            app.edit(session.edit.id)
            if session.held < session.size:
                kept = {"Range": f"bytes=0-{session.held - 1}"} if session.held else {}
                return Reply(308, headers=kept)
            session.result = session.result or self._finish(app, package, session)
            return session.result

    def _take(
        self, request: Request, app: AndroidApp, session: Session, start: int, end: int
    ) -> None:
        if start > session.held or (end < session.size and (end - start) % GRAIN):
            raise refuse(400, "A chunk must follow on, and be a multiple of 256 KiB.")
        is_cut = app.strikes("upload_interrupted")
        wanted = (end - start) // 2 if is_cut else end - start
        with session.path.open("r+b") as file:
            file.seek(start)
            arrived = start + request.copy_body(file, wanted)
        with self._lock:
            app.counts["bytes"] += arrived - start
            session.held = max(
                session.held, arrived if arrived == end else arrived // GRAIN * GRAIN
            )
            if app.strikes("edit_invalidated"):
                app.end_edits()
        if is_cut:
            raise HangUp

    def _finish(self, app: AndroidApp, package: str, session: Session) -> Reply:
        with session.path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            try:
                found = identity.read(file, Platform.ANDROID)
            except ValueError:
                return refuse(403, "The bundle is not a valid ZIP archive.").reply
        session.path.unlink()
        bundles, code = session.edit.content.bundles, int(found.build_number)
        if found.identifier != package:
            return refuse(403, "The bundle has the wrong package name.").reply
        if app.strikes("version_code_used"):
            bundles[code] = app.content.bundles[code] = sha256
        elif app.strikes("version_code_other_hash"):
            bundles[code] = app.content.bundles[code] = "0" * 64
        if code in bundles or app.strikes("version_code_unlisted"):
            return refuse(403, f"Version code {code} has already been used.").reply
        if code < max(bundles, default=0):
            return refuse(403, "It does not allow any existing users to upgrade to it.").reply
        app.counts["uploads"] += 1
        bundles[code] = sha256
        return Reply(200, {"versionCode": code, "sha256": sha256})
