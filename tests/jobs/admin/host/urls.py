from django.contrib import admin
from django.urls import include, path

import jobs.admin

site = admin.AdminSite(name="ops")
jobs.admin.register(site)

urlpatterns = [path("ops/", site.urls), path("probes/", include("jobs.urls"))]
