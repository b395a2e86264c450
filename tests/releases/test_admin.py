import pytest
from django.contrib.auth.models import Permission

from releases.models import App, Release

FLEET, APPS = "/admin/releases/fleet/", "/admin/releases/app/"


def page_of(release, rest="change"):
    return f"/admin/releases/release/{release.pk}/{rest}/"


def test_the_fleet_shows_apps_by_stage_in_a_fixed_number_of_queries(
    world, admin_client, django_assert_max_num_queries
):
    world.ios_brand("upload_failed").ship()
    for slug in ("bolt", "crux", "dune", "echo"):
        world.brand(slug=slug).start()
    world.brand(slug="idle")

    with django_assert_max_num_queries(7):
        page = admin_client.get(FLEET)

    stages = {state: [one.app.slug for one in held] for state, held in page.context["stages"]}
    assert (stages["failed"], stages["building"]) == (["acme"], ["bolt", "crux", "dune", "echo"])
    assert "ITMS-90683" in page.text
    assert "No release yet" in page.text


def test_a_release_page_has_its_flow_logs_and_history_as_text(world, settings, admin_client):
    settings.RELEASES["BUILDS"]["android"] = {"command": ["sh", "-c", "echo '<b>oops'; exit 1"]}
    release = world.brand().ship()

    text = admin_client.get(page_of(release)).text

    assert "<svg" in text
    assert "INFO &lt;b&gt;oops" in text
    assert "<b>oops" not in text
    assert "Started with build 42." in text
    assert page_of(release, "act/android/retry") in text
    assert page_of(release, "act/ios/retry") not in text
    assert "acme 1.7.5" in admin_client.get("/admin/releases/release/").text


def test_an_app_is_added_and_released_from_admin(world, admin_client):
    acme = world.brand()
    form = admin_client.get(f"{APPS}{acme.app.pk}/change/").context["adminform"].form
    fields = {name: value for name, value in form.initial.items() if value is not None}
    assert "already belongs to acme" in admin_client.post(f"{APPS}add/", fields).text
    admin_client.post(
        f"{APPS}add/",
        fields | {"slug": "bolt", "bundle_id": "", "package_name": "a.b", "play_credentials": ""},
    )
    chosen = {
        "action": "start_release",
        "_selected_action": App.objects.values_list("pk", flat=True),
    }
    assert "Builds and sends to review: acme, bolt" in admin_client.post(APPS, chosen).text

    text = admin_client.post(APPS, chosen | {"version": "1.7.5"}, follow=True).text

    assert "Started 1.7.5 of 1 of 2 apps" in text
    assert "bolt: play_credentials is empty" in text
    assert Release.objects.get().events.first().by == "admin"


def test_a_button_acts_only_once_it_is_confirmed(world, admin_client):
    acme = world.android_brand(rollout_percent=10)
    widen = page_of(acme.ship(), "act/android/widen")
    assert "nothing to widen" in admin_client.post(widen, {"percent": 50}).text
    acme.play.approve()
    admin_client.post(page_of(acme.release, "act/android/read"))
    world.work()

    admin_client.get(widen, {"percent": 90})
    admin_client.post(widen, {"percent": 50})
    world.work()

    assert acme.android.percent == 50


@pytest.mark.parametrize(("rights", "status"), [([], 403), (["view_release"], 200)])
def test_looking_and_acting_need_their_permissions(
    world, client, django_user_model, rights, status
):
    release = world.brand().start()
    user = django_user_model.objects.create_user("viewer", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=rights))
    client.force_login(user)

    assert [client.get(url).status_code for url in (FLEET, page_of(release))] == [status] * 2
    assert "/act/" not in client.get(page_of(release)).text
    assert client.post(page_of(release, "act/ios/cancel")).status_code == 403


@pytest.mark.parametrize(("typed", "saved"), [(41, 42), (7, 7)])
def test_saving_an_old_page_does_not_lower_the_build_number(world, admin_client, typed, saved):
    acme = world.brand()
    url = f"/admin/releases/app/{acme.app.pk}/change/"
    page = admin_client.get(url)
    assert 'name="initial-last_build_number" value="41"' in page.text
    shown = {field.name: field.value() or "" for field in page.context["adminform"].form}
    acme.start()

    reply = admin_client.post(
        url, shown | {"initial-last_build_number": 41, "last_build_number": typed}
    )

    acme.app.refresh_from_db()
    assert (reply.status_code, acme.app.last_build_number) == (302, saved)


def test_an_open_release_cannot_be_pointed_at_another_app(world, admin_client):
    acme = world.brand()
    acme.start()
    page = f"{APPS}{acme.app.pk}/change/"
    fields = admin_client.get(page).context["adminform"].form.initial

    reply = admin_client.post(page, fields | {"bundle_id": "example.other"})

    assert "It cannot change while 1.7.5 is open" in reply.text
    assert App.objects.get().bundle_id == "example.acme"
