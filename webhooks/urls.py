from django.urls import path

from webhooks.views import receive

app_name = "webhooks"

# Senders do not follow redirects, so both spellings answer.
urlpatterns = [
    path("<slug:slug>/", receive, name="receive"),
    path("<slug:slug>", receive),
]
