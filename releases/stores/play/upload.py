"""Google's resumable upload of an .aab into an edit."""

import contextlib
import functools
from typing import TYPE_CHECKING

from cryptography.fernet import InvalidToken

import jobs
import jobs.http
from releases.artifacts.storage import Artifact
from releases.errors import NeedsPerson
from releases.stores.play.edits import Edit
from releases.stores.play.errors import CodeUsed, EditLost, Missing

if TYPE_CHECKING:
    from httpx import Response

CHUNK = 128 * 256 * 1024  # Google wants a multiple of 256 KiB.


def upload(edit: Edit, artifact: Artifact, version_code: str) -> None:
    """See to it that the edit has this very bundle."""
    held = edit.bundle_hash(version_code)
    if held is None:
        with contextlib.suppress(CodeUsed):  # The list of bundles says by which file.
            _finish(edit, _address(edit, artifact), artifact)
        held = edit.bundle_hash(version_code)
    if held != artifact.sha256:
        holder = "another bundle" if held else "an earlier upload"
        raise NeedsPerson(
            f"Google Play says that version code {version_code} is used by {holder}. Resubmit "
            "with a new build number, above the highest in the Play Console."
        )


def _address(edit: Edit, artifact: Artifact) -> str:
    """Where this upload goes on. Whoever has the address can write to it, so it is encrypted."""
    cipher = edit.store.api.cipher

    def begin() -> str:
        return cipher.encrypt(_begin(edit, artifact).encode()).decode()

    try:
        return cipher.decrypt(jobs.current().step(f"upload to {edit.id}", begin)).decode()
    except InvalidToken:
        raise EditLost("The service account's key was replaced during the upload.") from None


def _begin(edit: Edit, artifact: Artifact) -> str:
    reply = edit.store.api.call(
        "POST",
        f"/upload{edit.store.path}/edits/{edit.id}/bundles",
        params={"uploadType": "resumable"},
        headers={
            "X-Upload-Content-Type": "application/octet-stream",
            "X-Upload-Content-Length": str(artifact.size),
        },
    )
    return str(reply.headers["Location"])


def _finish(edit: Edit, url: str, artifact: Artifact) -> None:
    """Send whatever Google does not have yet."""
    reply, sent = _put(edit, url, artifact, 0, 0), -1
    while reply.status_code == 308:
        url = reply.headers.get("Location", url)
        held = int(reply.headers.get("Range", "bytes=0--1").partition("-")[2]) + 1
        if held <= sent:
            raise jobs.http.Unavailable("Google Play kept nothing of the last piece of the bundle.")
        sent = held
        jobs.current().progress(held, artifact.size, "bytes uploaded")
        reply = _put(edit, url, artifact, held, min(CHUNK, artifact.size - held))


def _put(edit: Edit, url: str, artifact: Artifact, offset: int, length: int) -> "Response":
    """With no length, this asks how much has arrived."""
    edit.store.api.endpoint.require_own(url)
    span = f"{offset}-{offset + length - 1}" if length else "*"
    headers = {"Content-Range": f"bytes {span}/{artifact.size}", "Content-Length": str(length)}
    content = functools.partial(artifact.stream, offset, length) if length else None
    try:
        return edit.store.api.call("PUT", url, headers=headers, content=content)
    except Missing as error:
        raise EditLost(f"The upload has expired. {error}") from None
