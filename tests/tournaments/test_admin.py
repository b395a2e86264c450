import re

import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile

import jobs
import tournaments
from jobs.models import Job
from jobs.testing import run_jobs
from tests.tournaments.judges import weights
from tournaments.models import Comparison, Entrant, Tournament

pytestmark = pytest.mark.django_db

HOME = "/admin/tournaments/tournament/"
COMPARISONS = "/admin/tournaments/comparison/"


def upload(client, **files):
    uploads = [SimpleUploadedFile(f"{name}.csv", text.encode()) for name, text in files.items()]
    form = {"uploads": uploads, "judge": "return", "format": "swiss", "seed": 0}
    return client.post(f"{HOME}add/", form, follow=True)


def closes(last):
    return f"Date,Close\n2024-01-01,100\n2024-02-01,{last}"


def words(response):
    assert response.status_code == 200
    return " ".join(re.sub(r"<[^>]+>", " ", response.text).split())


def operate(client, tournament, action, **fields):
    return client.post(f"{HOME}{tournament.pk}/operate/", {"action": action, **fields}, follow=True)


def test_uploaded_files_become_a_tournament_once_its_cost_is_accepted(admin_client):
    page = words(upload(admin_client, UP=closes(150), FLAT=closes(100), DOWN=closes(50)))
    assert "It will take 3 comparisons and 3 judge calls" in page
    assert not Job.objects.exists()

    started = words(operate(admin_client, tournament := Tournament.objects.get(), "resume"))
    assert "Round 1 0 of 1" in started
    assert "No worker is listening" in started
    run_jobs()

    finished = admin_client.get(f"{HOME}{tournament.pk}/change/")
    assert re.search(r"1 UP \+50.00% .* 2 FLAT .* 3 DOWN -50.00%", words(finished))
    assert finished.text.count('class="tournaments-range"') == 3
    assert "3 of 3 UP" in words(admin_client.get(HOME))


def test_the_form_demands_only_the_files(admin_client):
    page = admin_client.get(f"{HOME}add/").text

    assert re.findall(r'name="(\w+)"[^>]* required', page) == ["uploads"]


def test_a_bad_upload_is_named_and_creates_nothing(admin_client):
    page = words(upload(admin_client, UP=closes(150), BAD=closes("oops")))

    assert "BAD.csv, line 3: &#x27;oops&#x27; is not a number" in page
    assert "This field is required" in words(upload(admin_client))
    assert not Tournament.objects.exists()


def test_the_buttons_pause_cancel_and_resume_with_a_larger_budget(admin_client):
    tournament = tournaments.start(weights(4), judge="heavier", budget=2)

    assert "Paused by admin." in words(operate(admin_client, tournament, "pause"))
    assert "is paused, so it cannot be paused" in words(operate(admin_client, tournament, "pause"))
    assert "Cancelled by admin." in words(operate(admin_client, tournament, "cancel"))
    operate(admin_client, tournament, "resume", budget=4)
    run_jobs()

    page = words(admin_client.get(f"{HOME}{tournament.pk}/change/"))
    assert "The budget of 4 calls is spent" in page
    assert "Provisional standings" in page


@pytest.mark.parametrize(("name", "boxes", "links"), [("knockout", 7, 5), ("swiss", 15, 15)])
def test_the_bracket_links_to_each_comparison(admin_client, name, boxes, links):
    tournament = tournaments.start(weights(6), judge="heavier_at_once", format=name)
    assert "W6" in words(admin_client.get(f"{HOME}{tournament.pk}/bracket/"))
    run_jobs()

    page = admin_client.get(f"{HOME}{tournament.pk}/bracket/").text

    assert page.count("<rect width=") == boxes
    assert len(re.findall(rf'href="{COMPARISONS}\d+/change/"', page)) == links


def test_a_comparison_shows_its_reasons_prompts_and_job_with_all_text_inert(admin_client, model):
    entrants = ["<script>alert(1)</script>", "B"]
    tournament = tournaments.start(entrants, judge="llm", criterion="<i>Wit</i>", name="<u>x</u>")
    run_jobs()
    comparison = Comparison.objects.get()

    pages = [
        admin_client.get(url)
        for url in (
            f"{COMPARISONS}{comparison.pk}/change/",
            f"{COMPARISONS}?tournament={tournament.pk}",
            f"{HOME}{tournament.pk}/change/",
            f"{HOME}{tournament.pk}/bracket/",
        )
    ]

    for expected in ("The stand-in scores", "system: You judge", f"job {comparison.job_id}"):
        assert expected in words(pages[0])
    for page in pages:
        assert "&lt;script&gt;" in page.text
        assert not re.search("<script>|<i>|<u>| style=", page.text)


def test_a_failure_leads_to_its_comparison(admin_client, court):
    court.failing["W1"] = jobs.PermanentError("The scales are broken.")
    tournament = tournaments.start(weights(4), judge="heavier")
    run_jobs()

    failed = admin_client.get(f"{COMPARISONS}?tournament={tournament.pk}&state__exact=failed")

    assert "scales are broken" in words(admin_client.get(f"{HOME}{tournament.pk}/change/"))
    assert [each.error for each in failed.context["cl"].result_list] == [
        "PermanentError: The scales are broken."
    ]


def test_comparisons_can_be_listed_by_round_and_by_entrant(admin_client):
    tournament = tournaments.start(weights(4), judge="heavier_at_once")
    run_jobs()

    def count(query):
        return admin_client.get(f"{COMPARISONS}?{query}", follow=True).context["cl"].result_count

    assert count(f"round={tournament.rounds.first().pk}") == 2
    assert count(f"entrant={tournament.entrants.first().pk}") == 3
    assert count("entrant=0") == 0
    assert count("entrant=x") == 6


def test_the_page_s_queries_do_not_grow_with_the_field(admin_client, django_assert_max_num_queries):
    tournament = tournaments.start(weights(150), judge="heavier_at_once", rounds=2)
    run_jobs()

    with django_assert_max_num_queries(20):
        page = words(admin_client.get(f"{HOME}{tournament.pk}/change/?page=2"))

    assert "101 to 150 of 150" in page


def test_downloads_and_deletion(admin_client):
    tournament = tournaments.start(weights(4), judge="heavier")
    assert admin_client.post(f"{HOME}{tournament.pk}/delete/", {"post": "yes"}).status_code == 403
    run_jobs()

    download = admin_client.get(f"{HOME}{tournament.pk}/export/standings.csv")
    admin_client.post(f"{HOME}{tournament.pk}/delete/", {"post": "yes"})

    assert download.text.splitlines()[1].startswith("1,W4,3.0,")
    assert download["Content-Disposition"].startswith("attachment")
    assert Entrant.objects.count() == Comparison.objects.count() == 0


def test_each_page_and_button_needs_its_permission(client, django_user_model):
    tournament = tournaments.start(weights(2), judge="heavier")
    user = django_user_model.objects.create_user("viewer", is_staff=True)
    client.force_login(user)
    mine = f"{HOME}{tournament.pk}"
    viewable = [f"{mine}/change/", f"{mine}/bracket/", f"{mine}/export/standings.json"]
    others = [
        f"{HOME}add/",
        f"{mine}/export/comparisons.csv",
        f"{COMPARISONS}{Comparison.objects.get().pk}/change/",
    ]
    assert {client.get(url).status_code for url in viewable + others} == {403}

    user.user_permissions.add(Permission.objects.get(codename="view_tournament"))

    assert {client.get(url).status_code for url in viewable} == {200}
    assert {client.get(url).status_code for url in others} == {403}
    assert operate(client, tournament, "cancel").status_code == 403
    assert "Pause" not in words(client.get(viewable[0]))
