"""The endpoint that senders post to."""

import logging

from django.contrib.auth.decorators import login_not_required
from django.db import InterfaceError, InternalError, OperationalError, transaction
from django.http import HttpRequest, HttpResponse, JsonResponse, UnreadablePostError
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from webhooks.conf import conf
from webhooks.errors import Reason, Rejected
from webhooks.models import Source
from webhooks.receiving import intake
from webhooks.receiving.senders import verify

logger = logging.getLogger(__name__)

MAX_STORE_BODY_BYTES = 256 * 1024  # Apple's largest are about 20 kB.
_STATUS = {Reason.TOO_LARGE: 413, Reason.CANNOT_VERIFY: 503}


@transaction.non_atomic_requests
@login_not_required
@csrf_exempt
@require_POST
def receive(request: HttpRequest, slug: str) -> HttpResponse:
    """Answer 200 only once the notification and its job are committed."""
    try:
        return _receive(request, slug)
    except (OperationalError, InterfaceError, InternalError):  # Internal: a read-only standby.
        logger.exception("The database is unavailable", extra={"source": slug})
        answer = {"error": "unavailable", "detail": "Nothing was stored. Send it again later."}
        return JsonResponse(answer, status=503, headers={"Retry-After": "60"})


def _receive(request: HttpRequest, slug: str) -> HttpResponse:
    source = intake.find_source(slug)
    if source is None:
        answer = {"error": "unknown_source", "detail": "No active source has this address."}
        return JsonResponse(answer, status=404)
    try:
        delivery = verify(source, _read_body(request, source), request.headers)
    except Rejected as rejected:
        intake.count_rejection(source, rejected)
        answer = {"error": rejected.reason, "detail": str(rejected)}
        return JsonResponse(answer, status=_STATUS.get(rejected.reason, 400))
    return JsonResponse({"status": "accepted" if intake.accept(delivery) else "duplicate"})


def _read_body(request: HttpRequest, source: Source) -> bytes:
    limit = MAX_STORE_BODY_BYTES if source.is_store else conf().MAX_BODY_BYTES
    try:
        body = request.read(limit + 1)
    except UnreadablePostError:
        raise Rejected(Reason.MALFORMED, "The body was cut short.") from None
    if len(body) > limit:
        raise Rejected(Reason.TOO_LARGE, f"The body is larger than {limit} bytes.")
    return body
