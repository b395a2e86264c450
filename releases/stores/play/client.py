"""A service account's calls to Google Play."""

import base64
import hmac
import json
import threading
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from cryptography.fernet import Fernet

import jobs.http
from releases.errors import BadInput
from releases.stores.endpoint import Endpoint
from releases.stores.play.errors import TokenRefused, judge

if TYPE_CHECKING:
    from httpx import Response

SCOPE = "https://www.googleapis.com/auth/androidpublisher"


class PlayClient:
    """One service account. Raises ValueError if the text is not such a key."""

    def __init__(self, endpoint: Endpoint, token_url: str, key: str) -> None:
        from google.oauth2 import service_account  # Late, as every command imports this module.

        self.endpoint = endpoint
        try:
            # The token's address comes from settings, whatever the key file says.
            info = json.loads(key) | {"token_uri": token_url}
            self._credentials = service_account.Credentials.from_service_account_info(  # type: ignore[no-untyped-call]
                info, scopes=[SCOPE]
            )
        except (TypeError, AttributeError) as error:
            raise ValueError from error
        self._account = info["client_email"]
        # For what a job has to save but no row may show. Only holders of the key can read it.
        derived = hmac.digest(info["private_key"].encode(), b"saved upload address", "sha256")
        self.cipher = Fernet(base64.urlsafe_b64encode(derived))
        self._lock = threading.Lock()
        self._http = endpoint.client(key=f"google-play:{self._account}", judge=judge)
        self._token_http = endpoint.client(judge=_judge_token)

    def call(self, method: str, url: str, **options: Any) -> "Response":
        """`content` may be a function that gives a stream, so that the call can be repeated."""
        content, headers = options.pop("content", None), options.pop("headers", {})
        token = ""
        for _ in range(2):
            token = self._token(refused=token)
            try:
                return self._http.request(
                    method,
                    url,
                    headers=headers | {"Authorization": f"Bearer {token}"},
                    content=content() if content else None,
                    **options,
                )
            except TokenRefused:
                continue
        raise self._refused()

    def _token(self, *, refused: str) -> str:
        from google.auth.exceptions import RefreshError

        with self._lock:
            if not self._credentials.valid or self._credentials.token == refused:
                try:
                    self._credentials.refresh(self._transport)
                except RefreshError:
                    raise self._refused() from None
            return str(self._credentials.token)

    def _transport(
        self, url: str, method: str, body: bytes, headers: dict[str, str], **options: Any
    ) -> SimpleNamespace:
        """google-auth's transport interface, on httpx."""
        reply = self._token_http.request(method, url, content=body, headers=headers)
        return SimpleNamespace(status=reply.status_code, headers=reply.headers, data=reply.content)

    def _refused(self) -> BadInput:
        return BadInput(
            f"Google refuses the credentials of {self._account}. Check that the key in "
            "play_credentials has not been deleted, and this machine's clock."
        )


@dataclass(frozen=True, slots=True)
class PlayApp:
    """One app, as one service account sees it."""

    api: PlayClient
    package_name: str

    @property
    def path(self) -> str:
        return f"/androidpublisher/v3/applications/{self.package_name}"

    def json(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        reply = self.api.call(method, f"{self.path}/{path}", **options)
        return reply.json() if reply.content else {}


def _judge_token(response: "Response") -> Exception | None:
    """A refusal of the key is for google-auth to read."""
    return None if response.status_code in (400, 401, 403) else jobs.http.judge(response)
