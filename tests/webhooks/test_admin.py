import pytest
from django.contrib.auth.models import Permission

from jobs.testing import enqueued
from tests.webhooks.conftest import reconcile, row_of
from webhooks.models import Notification, Source
from webhooks.testing import random_history

LISTS = ["source", "notification", "subscription", "change", "importitem"]


@pytest.fixture
def text(admin_client):
    def text(path):
        response = admin_client.get(f"/admin/webhooks/{path}")
        assert response.status_code == 200
        return response.content.decode()

    return text


@pytest.fixture
def viewer(client, django_user_model):
    user = django_user_model.objects.create(username="viewer", is_staff=True)
    user.user_permissions.add(Permission.objects.get(codename="view_notification"))
    client.force_login(user)
    return client


def test_lists_take_a_fixed_number_of_queries(
    text, apple, google, settle, django_assert_max_num_queries
):
    for app in (apple, google) * 6:
        random_history(app)
    settle()

    for name in LISTS:
        with django_assert_max_num_queries(8):
            assert "Select" in text(f"{name}/")


def test_a_source_shows_rejections_trouble_and_its_own_root(text, client, apple):
    client.post(apple.source.path, "{", "application/json")
    apple.fail(401, path="Production")
    reconcile()

    listed, page = text("source/"), text(f"source/{apple.source.pk}/change/")

    assert all(each in listed for each in ("Production failing", "Own root", "1, last"))
    assert all(each in page for each in ("Malformed body", "never been released", "checks are off"))


def test_a_form_cannot_set_a_root_or_a_host(admin_client):
    form = {
        "slug": "acme",
        "kind": "apple",
        "bundle_id": "com.acme",
        "root_certificate": "x",
        "uses_stand_in": "on",
    }

    refused = admin_client.post(
        "/admin/webhooks/source/add/", form | {"forward_to": "http://127.0.0.1/"}
    )
    admin_client.post("/admin/webhooks/source/add/", form)

    assert b"FORWARD_URLS" in refused.content
    assert Source.objects.values_list("root_certificate", "uses_stand_in").get() == ("", False)


def test_the_timeline_shows_duplicates_and_repairs_and_escapes_text(text, apple, settle):
    purchase = apple.subscribe("<b>gold</b>", days_ago=31)
    settle(duplicates=4)
    purchase.renew()
    reconcile()
    first = Notification.objects.earliest("pk")

    page, detail = (
        text(f"subscription/{row_of(purchase).pk}/change/"),
        text(f"notification/{first.pk}/change/"),
    )

    assert all(
        each in page for each in ("SUBSCRIBED.INITIAL_BUY", ">4<", "Repair", "Renewed", "expiry")
    )
    assert "&lt;b&gt;gold" in detail
    assert "<b>gold" not in page + detail
    assert "1 notification" in text(f"notification/?q={first.notification_uuid}")
    assert "1 subscription" in text(f"subscription/?q={purchase.id}")
    assert "1 change" in text(
        f"change/?found=repair&subscription__source__id__exact={apple.source.pk}"
    )


def test_replay_needs_its_own_permission(admin_client, viewer, apple, settle):
    purchase = apple.subscribe()
    settle()
    url = f"/admin/webhooks/notification/{Notification.objects.get().pk}/change/"

    assert (viewer.get(url).status_code, viewer.post(url).status_code, enqueued()) == (200, 403, [])
    assert (
        viewer.get(f"/admin/webhooks/subscription/{row_of(purchase).pk}/change/").status_code == 403
    )
    admin_client.post(url)

    assert [job.pk for job in enqueued()] == [Notification.objects.with_job().get().job_id]


def test_actions_replay_and_reconcile_the_selection(admin_client, apple, settle):
    apple.subscribe()
    settle()

    for model, action in [(Notification, "replay"), (Source, "reconcile")]:
        form = {"action": action, "_selected_action": model.objects.get().pk}
        admin_client.post(f"/admin/webhooks/{model._meta.model_name}/", form)

    assert [job.handler for job in enqueued()] == [
        "webhooks.process_notification",
        *["webhooks.read_history"] * 2,
    ]
