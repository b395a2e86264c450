"""The health and metrics endpoints: `path("jobs/", include("jobs.urls"))`."""

from django.urls import path

from jobs.monitoring import views

app_name = "jobs"
urlpatterns = [
    path("health", views.health, name="health"),
    path("metrics", views.metrics, name="metrics"),
]
