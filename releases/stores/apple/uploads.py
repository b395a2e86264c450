"""Gets one .ipa to Apple, once, and waits for it to become a build."""

import functools
from datetime import timedelta
from typing import Any

import jobs
import jobs.http
from releases.artifacts.storage import Artifact
from releases.errors import BadInput, NeedsPerson, NotYet
from releases.stores.apple.client import AppleApp, Resource
from releases.stores.apple.errors import Missing
from releases.stores.endpoint import Endpoint
from releases.versions import same_version

OUR_FILES = "waybill-"
NEW_BUILD = "Resubmit with a new build."
_plain_client = functools.lru_cache(maxsize=8)(Endpoint.client)  # No token goes with a part.


def upload(store: AppleApp, artifact: Artifact, version: str, build_number: str) -> Resource:
    """The processed build. Raises NotYet until there is one. Each part is a step of the job."""
    record = _find(store, artifact, version, build_number)
    record = record or _create_once(store, version, build_number)
    if _state_of(record) == "FAILED":
        errors = record["state"].get("errors") or []
        causes = " ".join(f"{error.get('description')} [{error.get('code')}]" for error in errors)
        raise BadInput(f"Apple refused build {build_number}: {causes} {NEW_BUILD}")

    file = _file_of(store, record)
    if _state_of(record) == "AWAITING_UPLOAD":
        if file and not _is_ours(file, artifact):
            store.api.delete(record)
            raise NotYet("Replacing an upload of another file that was never finished.")
        _send(store, record, file, artifact)
    elif file is None or not _is_ours(file, artifact):
        raise NeedsPerson(
            f"Apple already has another file as build {build_number} of {version}. {NEW_BUILD}"
        )
    elif (build := record.related("build")) and _is_processed(build):
        return build
    raise NotYet(
        f"Apple is processing build {build_number}.",
        every=timedelta(minutes=1),
        patience=timedelta(hours=24),
    )


def declare_encryption(store: AppleApp, build: Resource, is_non_exempt: bool | None) -> None:
    """Answer export compliance, unless Info.plist or a person has. It can be set only once."""
    if build["usesNonExemptEncryption"] is not None:
        return
    if is_non_exempt is None:
        raise NeedsPerson(
            "Apple asks whether the app uses non-exempt encryption. Set the app's "
            "uses_non_exempt_encryption, or answer in App Store Connect, and retry."
        )
    try:
        store.api.update(build, {"usesNonExemptEncryption": is_non_exempt})
    except jobs.PermanentError as error:
        if "value is already set" not in str(error):
            raise
    if store.api.get(build.path)["usesNonExemptEncryption"] is None:
        raise NotYet("Apple does not show the export compliance answer yet.")


def _find(store: AppleApp, artifact: Artifact, version: str, build_number: str) -> Resource | None:
    """The upload under these numbers that has come furthest."""
    wanted = {"filter[cfBundleVersion]": build_number, "filter[platform]": "IOS"}
    records = [
        record
        for record in store.all("buildUploads", wanted | {"include": "build"})
        if same_version(record["cfBundleShortVersionString"], version)
    ]
    furthest = {"COMPLETE": 0, "PROCESSING": 1, "AWAITING_UPLOAD": 2}
    for record in sorted(records, key=lambda record: furthest.get(_state_of(record), 3)):
        if _state_of(record) != "FAILED":
            return record
        # That another file failed under this number says nothing about ours.
        if (file := _file_of(store, record)) and _is_ours(file, artifact):
            return record
    return None


def _state_of(record: Resource) -> str:
    return str((record["state"] or {}).get("state", ""))


def _file_of(store: AppleApp, record: Resource) -> Resource | None:
    files = store.api.all(f"{record.path}/buildUploadFiles")
    return next((file for file in files if file["assetType"] == "ASSET"), None)


def _create_once(store: AppleApp, version: str, build_number: str) -> Resource:
    """Apple's lists can lag, so the job remembers the upload that it began."""
    job = jobs.current()
    wanted = {"cfBundleShortVersionString": version, "cfBundleVersion": build_number}

    def create() -> str:
        return store.api.create("buildUploads", wanted | {"platform": "IOS"}, app=store.record).path

    try:
        return store.api.get(job.step("upload", create), {"include": "build"})
    except Missing:
        job.forget_steps("upload")  # It has been deleted.
        raise


def _file_name(artifact: Artifact) -> str:
    """Apple shows no hash of an upload, so the name carries one."""
    return f"{OUR_FILES}{artifact.sha256[:32]}.ipa"


def _is_ours(file: Resource, artifact: Artifact) -> bool:
    if file["fileName"].startswith(OUR_FILES):
        return bool(file["fileName"] == _file_name(artifact))
    is_whole = (file["assetDeliveryState"] or {}).get("state") != "AWAITING_UPLOAD"
    return is_whole and file["fileSize"] == artifact.size  # Sent with Xcode or altool.


def _send(store: AppleApp, record: Resource, file: Resource | None, artifact: Artifact) -> None:
    if file is None:
        described = {"fileName": _file_name(artifact), "fileSize": artifact.size}
        kind = {"assetType": "ASSET", "uti": "com.apple.ipa"}
        file = store.api.create("buildUploadFiles", described | kind, buildUpload=record)
    elif (file["assetDeliveryState"] or {}).get("state") != "AWAITING_UPLOAD":
        return
    job = jobs.current()
    try:
        for part in file["uploadOperations"] or []:
            name = f"{file.id} from byte {part['offset']}"
            job.step(name, _send_part, store.api.endpoint, part, artifact)
            job.progress(part["offset"] + part["length"], artifact.size, "bytes uploaded")
    except jobs.http.Refused:
        store.api.delete(record)  # Its signed addresses have expired; a new upload has new ones.
        raise jobs.http.Unavailable("Apple refused a part, so the upload starts again.") from None
    store.api.update(file, {"uploaded": True})


def _send_part(endpoint: Endpoint, part: dict[str, Any], artifact: Artifact) -> None:
    if not part["url"].startswith("https://"):
        endpoint.require_own(part["url"])
    headers = {header["name"].lower(): header["value"] for header in part["requestHeaders"] or []}
    _plain_client(endpoint).request(
        part["method"],
        part["url"],
        headers=headers | {"content-length": str(part["length"])},
        content=artifact.stream(part["offset"], part["length"]),
    )


def _is_processed(build: Resource) -> bool:
    """Raises BadInput for a build that can never go to review."""
    if build["processingState"] in ("FAILED", "INVALID"):
        raise BadInput(
            f"Apple found build {build['version']} {build['processingState']}. {NEW_BUILD}"
        )
    if build["expired"] or build["buildAudienceType"] == "INTERNAL_ONLY":
        fault = "has expired" if build["expired"] else "is for internal testing only"
        raise BadInput(f"Build {build['version']} {fault}. {NEW_BUILD}")
    return bool(build["processingState"] == "VALID")
