from django.apps import apps
from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path
from django.views.generic import RedirectView

urlpatterns: list[URLPattern | URLResolver] = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("favicon.ico", RedirectView.as_view(url="/static/jobs/icon.svg")),
    path("admin/", admin.site.urls),
    path("jobs/", include("jobs.urls")),
]

if apps.is_installed("webhooks"):
    urlpatterns.append(path("webhooks/", include("webhooks.urls")))
