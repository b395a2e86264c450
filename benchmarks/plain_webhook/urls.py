import functools
import json
import ssl

from appstoreserverlibrary.models.Environment import Environment
from appstoreserverlibrary.signed_data_verifier import SignedDataVerifier
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from config import urls
from webhooks.models import Notification, Source


@functools.cache
def verifier_for(slug: str) -> tuple[Source, SignedDataVerifier]:
    """Built once, with revocation checks off, as they are at our endpoint."""
    source = Source.objects.get(slug=slug)
    roots = [ssl.PEM_cert_to_DER_cert(source.root_certificate)]
    app = Environment.PRODUCTION, source.bundle_id, source.app_id
    return source, SignedDataVerifier(roots, False, *app)


@csrf_exempt
def plain(request: HttpRequest, slug: str) -> HttpResponse:
    source, verifier = verifier_for(slug)
    payload = verifier.verify_and_decode_notification(json.loads(request.body)["signedPayload"])
    data = payload.data
    assert data is not None
    transaction = verifier.verify_and_decode_signed_transaction(data.signedTransactionInfo or "")
    verifier.verify_and_decode_renewal_info(data.signedRenewalInfo or "")
    Notification.objects.get_or_create(
        original_transaction_id=transaction.originalTransactionId,
        notification_uuid=str(payload.notificationUUID),
        defaults={"source": source, "type": str(payload.rawNotificationType), "body": request.body},
    )
    return HttpResponse()


urlpatterns = [*urls.urlpatterns, path("plain/<slug:slug>/", plain)]
