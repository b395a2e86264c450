"""A stand-in for a language model, to rehearse the `llm` judge without paying for it."""

import json
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from http import HTTPStatus
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

Entrant = dict[str, Any]  # {"name": …, "data": {…}}


def higher_sharpe(left: Entrant, right: Entrant) -> dict[str, Any]:
    """Prefers the better Sharpe ratio, or the longer name, and leans to what it sees first."""
    one, other = (each["data"].get("sharpe") or len(each["name"]) for each in (left, right))
    side, best = ("left", left) if one + 0.1 >= other else ("right", right)
    return {
        "winner": side,
        "confidence": round(min(0.5 + abs(one - other) / 4, 0.99), 2),
        "reasons": f"The stand-in scores {best['name']} best ({one:.2f} against {other:.2f}).",
    }


class StandInModel:
    """A WSGI application that answers chat completions. Serve it with `jobs.testing.server`.

    `answer(left, right)` returns the verdict as a dict, any text to send in its place, or an HTTP
    status to fail with. Past a rate of `per_second`, the reply is 429.
    """

    def __init__(
        self,
        answer: Callable[[Entrant, Entrant], dict[str, Any] | str | int] = higher_sharpe,
        *,
        latency: float = 0,
        per_second: int | None = None,
    ) -> None:
        self.answer, self.latency, self.per_second = answer, latency, per_second
        self.requests: deque[dict[str, Any]] = deque(maxlen=1000)  # The latest accepted.
        self.accepted = 0
        self._used = self._used_at = 0.0
        self._lock = threading.Lock()

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        request = json.loads(environ["wsgi.input"].read())
        status, document = self._reply(request) if self._admit(request) else (429, {})
        body = json.dumps(document).encode()
        headers = [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
        retry = [("Retry-After", "1")] if status == 429 else []
        start(f"{status} {HTTPStatus(status).phrase}", headers + retry)
        return [body]

    def _admit(self, request: dict[str, Any]) -> bool:
        with self._lock:
            if limit := self.per_second:  # A token bucket, as providers use.
                now = time.monotonic()
                self._used = max(self._used - (now - self._used_at) * limit, 0)
                self._used_at = now
                if self._used + 1 > limit:
                    return False
                self._used += 1
            self.accepted += 1
            self.requests.append(request)
            return True

    def _reply(self, request: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        time.sleep(self.latency)
        entrants = json.loads(request["messages"][-1]["content"])
        answer = self.answer(entrants["left"], entrants["right"])
        if isinstance(answer, int):
            return answer, {"error": {"message": "The stand-in model was told to fail."}}
        content = answer if isinstance(answer, str) else json.dumps(answer)
        prompt = "".join(message["content"] for message in request["messages"])
        return 200, {
            "model": request["model"],
            "choices": [{"message": {"role": "assistant", "content": content}}],
            "usage": {"prompt_tokens": len(prompt) // 4, "completion_tokens": len(content) // 4},
        }
