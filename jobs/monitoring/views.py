"""The endpoints. Without the token, a caller learns only whether all is well."""

from collections.abc import Callable
from dataclasses import asdict
from importlib.util import find_spec

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from jobs import conf, db
from jobs.operate import health as checks

View = Callable[[HttpRequest], HttpResponse]


def _for_machines(view: View) -> View:
    return db.non_atomic(login_not_required(never_cache(require_safe(view))))


@_for_machines
def health(request: HttpRequest) -> HttpResponse:
    problems = checks.examine()
    is_healthy = checks.is_healthy(problems)
    details = {"problems": list(map(asdict, problems))} if _has_token(request) else {}
    return JsonResponse({"healthy": is_healthy, **details}, status=200 if is_healthy else 503)


@_for_machines
def metrics(request: HttpRequest) -> HttpResponse:
    if not _has_token(request):
        refusal = _text('Send "Authorization: Bearer" and the value of JOBS["METRICS_TOKEN"].', 401)
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal
    if not find_spec("prometheus_client"):
        return _text("Metrics need an extra: pip install 'django-waybill[metrics]'", 501)
    from jobs.monitoring import prometheus

    try:
        return HttpResponse(prometheus.scrape(), content_type=prometheus.CONTENT_TYPE)
    except db.TRANSIENT:
        return _text("The database did not answer.", 503)


def _has_token(request: HttpRequest) -> bool:
    token = conf.setting("METRICS_TOKEN")
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return bool(token) and scheme.lower() == "bearer" and constant_time_compare(given, token)


def _text(message: str, status: int) -> HttpResponse:
    return HttpResponse(f"{message}\n", status=status, content_type="text/plain")
