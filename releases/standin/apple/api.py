"""App Store Connect's front door: tokens and routes."""

import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePublicKey

from releases.standin.apple import documents, history, review, text, uploads
from releases.standin.apple.records import IosApp, Record, refuse
from releases.standin.apple.text import Attributes, Links
from releases.standin.wire import Ledger, Refuse, Reply, Request

LONGEST_TOKEN = 1200
AFTER_READING: dict[str, Callable[[IosApp], None]] = {
    "appStoreVersions": review.after_reading_versions,
    "reviewSubmissions": review.after_reading_submissions,
    "buildUploads": uploads.after_reading_uploads,
}


@dataclass(eq=False, kw_only=True)
class Key(Ledger):
    issuer_id: str  # Empty for an individual key.
    public: EllipticCurvePublicKey
    apps: list[IosApp] = field(default_factory=list)


class AppStoreConnect:
    page_size = 200

    def __init__(self, folder: Path, lock: threading.RLock) -> None:
        self.apps: dict[str, IosApp] = {}
        self.uploads = uploads.Uploads(folder, lock)
        self._lock = lock
        self._keys: dict[str, Key] = {}
        self._index: dict[str, Record] = {}
        self._creators: dict[str, Callable[[Attributes, Links], Record]] = {
            "appInfoLocalizations": text.create_app_text,
            "appStoreReviewDetails": text.create_review_detail,
            "appStoreVersionLocalizations": text.create_version_text,
            "appStoreVersionPhasedReleases": review.create_phasing,
            "appStoreVersionReleaseRequests": review.create_release_request,
            "appStoreVersions": text.create_version,
            "buildUploadFiles": self.uploads.create_file,
            "buildUploads": self.uploads.create,
            "reviewSubmissionItems": review.create_item,
            "reviewSubmissions": review.create_submission,
        }
        self._updaters: dict[str, Callable[[Record, Attributes, Links], Record | None]] = {
            "appInfoLocalizations": text.update_app_text,
            "appInfos": text.update_app_info,
            "appStoreReviewDetails": text.update_review_detail,
            "appStoreVersionLocalizations": text.update_version_text,
            "appStoreVersionPhasedReleases": review.update_phasing,
            "appStoreVersions": text.update_version,
            "buildUploadFiles": self.uploads.finish_file,
            "builds": uploads.update_build,
            "reviewSubmissions": review.update_submission,
        }

    def add_key(self, key_id: str, issuer_id: str, public: EllipticCurvePublicKey) -> None:
        self._keys[key_id] = Key(issuer_id=issuer_id, public=public, faults=set())

    def add_app(
        self, bundle_id: str, name: str, key_id: str, faults: Collection[str] = ()
    ) -> IosApp:
        app = IosApp(bundle_id=bundle_id, key_id=key_id, index=self._index, faults=set(faults))
        history.write(app, name)
        self._keys[key_id].apps.append(app)
        self._keys[key_id].faults |= app.faults
        self.apps[bundle_id] = app
        return app

    def answer(self, request: Request) -> Reply:
        _, area, *path = request.path.split("/")
        if area == "parts":
            return self.uploads.receive_part(request, self._index.get(path[0]), int(path[1]))
        with self._lock:
            self.uploads.origin = request.origin
            key = self._authenticate(request)
            try:
                reply = self._route(request, key, path)
            except (KeyError, TypeError, ValueError) as error:
                raise refuse(422, "ENTITY_UNPROCESSABLE", f"Not understood: {error!r}") from None
            reply.headers["X-Rate-Limit"] = "user-hour-lim:3600;user-hour-rem:3599;"
            return reply

    def _authenticate(self, request: Request) -> Key:
        refusal = refuse(401, "NOT_AUTHORIZED", "Provide a properly signed, unexpired token.")
        try:
            key = self._keys[jwt.get_unverified_header(request.token)["kid"]]
            claims = jwt.decode(
                request.token,
                key.public,
                ["ES256"],
                {"verify_exp": False, "verify_iat": False, "require": ["iat", "exp"]},
                audience="appstoreconnect-v1",
            )
        except (KeyError, jwt.InvalidTokenError):
            raise refusal from None
        now = time.time() - (40 if "token_refused" in key.faults else 0)
        is_timely = claims["iat"] <= now < claims["exp"] <= claims["iat"] + LONGEST_TOKEN
        identity = (key.issuer_id, None) if key.issuer_id else (None, "user")
        is_valid = is_timely and (claims.get("iss"), claims.get("sub")) == identity
        if not is_valid or "key_refused" in key.faults or key.strikes("token_refused"):
            raise refusal
        if key.strikes("rate_limited"):
            limited = refuse(429, "RATE_LIMIT_EXCEEDED", "Too many requests.")
            limited.reply.headers["Retry-After"] = "1"
            raise limited
        return key

    def _route(self, request: Request, key: Key, path: list[str]) -> Reply:
        if request.method == "GET":
            return self._read(request, key, path)
        data = request.json.get("data", {})
        match request.method, path:
            case "POST", [kind] if kind in self._creators and data["type"] == kind:
                record = self._creators[kind](data.get("attributes", {}), self._links(key, data))
                reply = Reply(201, documents.one(request, record))
            case "PATCH", [kind, id_] if kind in self._updaters and data["id"] == id_:
                record = self._find(key, kind, id_)
                changes = (data.get("attributes", {}), self._links(key, data))
                shown = self._updaters[kind](record, *changes) or record
                reply = Reply(200, documents.one(request, shown))
            case "PATCH", ["appStoreVersions", id_, "relationships", "build"]:
                record = self._find(key, "appStoreVersions", id_)
                text.attach_build(record, self._find(key, "builds", data["id"]))
                reply = Reply(204)
            case "DELETE", ["buildUploads", id_]:
                record = self._find(key, "buildUploads", id_)
                self.uploads.delete(record)
                reply = Reply(204)
            case _:
                raise _no_such_path()
        record.app.counts["writes"] += 1
        return reply

    def _read(self, request: Request, key: Key, path: list[str]) -> Reply:
        if path == ["apps"]:
            apps = [app.root for app in reversed(key.apps)]
            return Reply(200, documents.page(request, apps, self.page_size))
        match path:
            case [kind, id_]:
                record = self._find(key, kind, id_)
                document = documents.one(request, record)
            case [kind, id_, "appStoreReviewDetail" as name]:
                record = self._find(key, kind, id_)
                document = documents.one(request, record.links.get(name))
            case [kind, id_, name]:
                record = self._find(key, kind, id_)
                children = record.children("reviewSubmissionItems" if name == "items" else name)
                if name == "appInfos" and "app_info_locked" not in record.app.faults:
                    children.reverse()
                document, kind = documents.page(request, children, self.page_size), name
            case _:
                raise _no_such_path()
        if kind in AFTER_READING:
            AFTER_READING[kind](record.app)
        return Reply(200, document)

    def _links(self, key: Key, data: dict[str, Any]) -> Links:
        links = {name: one["data"] for name, one in data.get("relationships", {}).items()}
        return {name: self._find(key, link["type"], link["id"]) for name, link in links.items()}

    def _find(self, key: Key, kind: str, id_: str) -> Record:
        if kind == "appCategories":
            return Record(key.apps[0], kind, None, {}, id=id_)
        record = self._index.get(id_)
        if record is None or record.kind != kind or self._keys[record.app.key_id] is not key:
            raise refuse(
                404, "NOT_FOUND", f"There is no resource of type '{kind}' with id '{id_}'."
            )
        return record


def _no_such_path() -> Refuse:
    return refuse(404, "PATH_ERROR", "The URL path is not valid.")
