import csv
import json
import os
import subprocess
import sys

import pytest
from django.core.management import CommandError

import jobs
import tournaments
from jobs.models import Job
from jobs.testing import run_jobs
from tests.support import CHECKOUT, manage, wait_until
from tests.tournaments.judges import weights
from tournaments.models import Tournament
from tournaments.reports import progress

pytestmark = pytest.mark.django_db

YEAR = ["--from", "2016-09-01", "--to", "2017-09-01"]


@pytest.fixture
def prices(write):
    return write("prices.csv", "Date,A,B,C,NEW", "2024-01-01,1,1,1,", "2024-02-01,3,2,1,1")


@pytest.mark.django_db(transaction=True)
def test_a_round_robin_of_real_shares_by_return_gives_their_order(shared_data):
    folder = shared_data / "tournaments/prices"
    expected = list(csv.DictReader((folder / "yahoo-returns-computed.csv").read_text().split()))
    options = ["--judge", "return", "--format", "round-robin", *YEAR, "--work", "--json"]

    done = manage("tournaments", "run", *(folder / "yahoo").iterdir(), *options)

    report = json.loads(done.stdout)
    assert report["comparisons"] == 435
    assert [
        (row["rank"], row["entrant"], row["points"], round(row["data"]["return"], 6))
        for row in report["standings"]
    ] == [
        (int(row["rank"]), row["symbol"], 30 - int(row["rank"]), float(row["adj_close_return"]))
        for row in expected
    ]
    assert "29 rounds, 435 comparisons and 435 judge calls" in done.stderr
    assert "Round 29 of 29: 15 comparisons; BA leads." in done.stderr


@pytest.mark.django_db(transaction=True)
def test_many_workers_give_exactly_what_one_gives():
    def start():
        return [
            tournaments.start(weights(41), judge=judge, format=name, rounds=5, seed=3)
            for judge, name in [("heavier", "swiss"), ("heavier_at_once", "top-k")]
        ]

    def course(tournament):
        pairs = tournament.comparisons.order_by("pk").values_list("left__name", "right__name")
        return list(pairs), tournaments.report(tournament)["standings"]

    alone = start()
    run_jobs()

    together = start()
    with jobs.workers(["tournaments"], processes=2, threads=4):
        wait_until(lambda: not Tournament.objects.filter(state="running").exists(), timeout=120)

    assert list(map(course, together)) == list(map(course, alone))


HOST_SETTINGS = """
import os, environ
SECRET_KEY = "x"
INSTALLED_APPS = ["django_rq", "jobs", "tournaments"]
DATABASES = {"default": environ.Env().db()}
RQ_QUEUES = {"default": {"URL": os.environ["REDIS_URL"]}}
"""


@pytest.mark.django_db(transaction=True)
def test_it_runs_in_a_host_with_nothing_else_installed(write, prices, tmp_path):
    write("bare_host.py", HOST_SETTINGS)
    host = {"DJANGO_SETTINGS_MODULE": "bare_host", "PYTHONPATH": str(tmp_path)}
    arguments = ["run", prices, "--judge", "return", "--work", "--json"]

    done = manage("tournaments", *arguments, env=os.environ | host)

    assert [row["entrant"] for row in json.loads(done.stdout)["standings"]] == ["A", "B", "C"]


def test_a_dry_run_shows_the_cost_and_creates_nothing(command, prices, model):
    arguments = ["run", prices, "--judge", "llm", "--criterion", "Best", "--dry-run"]

    text, cost = command(*arguments, "--budget", 4), command(*arguments, "--json")

    assert "3 rounds, 3 comparisons and 6 judge calls" in text
    assert "The budget of 4 calls will end it early" in text
    assert "Set aside NEW: It has only one price" in text
    assert (cost["entrants"], cost["comparisons"], cost["calls"]) == (3, 3, 6)
    assert Tournament.objects.count() == Job.objects.count() == len(model.requests) == 0


def test_one_unreadable_file_means_that_nothing_is_created(command, prices, write):
    bad = write("Z.csv", "Date,Close", "2024-01-01,1", "2024-02-01,oops")

    with pytest.raises(CommandError, match=r"Z\.csv, line 3: 'oops' is not a number"):
        command("run", prices, bad, "--judge", "return")

    assert Tournament.objects.count() == Job.objects.count() == 0


def test_run_says_so_if_no_worker_is_listening_and_does_not_wait_for_ever(
    command, prices, monkeypatch
):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0)
    arguments = ["run", prices, "--judge", "return"]

    assert "No worker is listening to tournaments." in command(*arguments, "--no-wait")
    with pytest.raises(CommandError, match=r"No worker is listening.* is stored"):
        command(*arguments)


def test_run_says_so_if_the_model_s_rate_is_not_yet_the_one_in_the_settings(
    command, prices, model, settings
):
    settings.TOURNAMENTS["LLM_RATE"] = "1/m"

    text = command("run", prices, "--judge", "llm", "--criterion", "Best", "--no-wait")

    assert "allows calls at 5/s. The setting says 1/m; `migrate` applies it" in text


def test_a_tournament_is_operated_by_its_id(command, prices):
    pk = command("run", prices, "--judge", "return", "--series", "s", "--no-wait", "--json")["id"]

    assert command("pause", pk, "--json")["state"] == "paused"
    assert command("cancel", pk, "--json")["state"] == "cancelled"
    assert command("resume", pk, "--no-wait", "--json")["state"] == "running"
    Job.objects.all().delete()
    assert command("reconcile", "--json") == {"repaired": [pk]}
    run_jobs()

    assert command("list", "--series", "s", "--json")["tournaments"][0]["state"] == "finished"
    first = command("show", pk).splitlines()[2].split()
    assert (first[:2], first[-1]) == (["1", "A"], "+200.00%")
    with pytest.raises(CommandError, match="There is no tournament 0"):
        command("show", 0)


def test_resume_fails_loudly_if_the_tournament_stops_again(command, court, monkeypatch):
    court.failing["W1"] = jobs.PermanentError("Still broken.")
    pk = tournaments.pause(tournaments.start(weights(2), judge="heavier")).pk
    monkeypatch.setattr("tournaments.reports.progress.time.sleep", lambda seconds: run_jobs())

    with pytest.raises(CommandError, match=f"Still broken.*tournaments resume {pk}"):
        command("resume", pk)


def test_exports_are_safe_to_open_in_a_spreadsheet(command, tmp_path):
    field = [{"name": "=1+1", "weight": -1, "@note": " -cmd"}, {"name": "Zoë", "weight": 2}]
    pk = tournaments.start(field, judge="heavier").pk
    run_jobs()

    command("export", pk, "-o", tmp_path / "out.csv")
    command("export", pk, "-o", tmp_path / "out.json")

    first, second = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (first["entrant"], second["entrant"], second["'@note"]) == ("Zoë", "'=1+1", "' -cmd")
    assert float(second["strength"]) < 0 > float(second["weight"])
    assert json.loads((tmp_path / "out.json").read_text()) == tournaments.report(pk)
    assert "'=1+1" in command("export", pk, "--comparisons")


def test_exported_comparisons_rank_as_the_tournament_did(command, tmp_path):
    pk = tournaments.start(weights(6), judge="heavier_at_once", rounds=3).pk
    run_jobs()
    command("export", pk, "--comparisons", "-o", tmp_path / "results.csv")

    ranked = command("rank", tmp_path / "results.csv", "--json")

    assert ranked["comparisons"] == 9
    for field in ("points", "strength", "low", "high"):
        assert {row["entrant"]: row[field] for row in ranked["standings"]} == pytest.approx(
            {row["entrant"]: row[field] for row in tournaments.report(pk)["standings"]}
        )


def test_names_cannot_steer_the_terminal(command, write):
    assert "\x1b" not in command("rank", write("r.csv", "left,right,winner", "\x1b[2J,B,left"))


def test_the_judges_include_the_host_s_own(command):
    assert {"name": "heavier", "description": "The greater weight wins."} in command(
        "judges", "--json"
    )["judges"]


def test_starting_django_loads_no_heavy_library():
    code = (
        "import sys, django; django.setup();"
        "import tournaments.handlers, tournaments.admin, tournaments.play.repair;"
        "import tournaments.management.commands.tournaments;"
        "print(*{'numpy', 'scipy', 'polars', 'rustworkx'} & set(sys.modules))"
    )

    done = subprocess.run(
        [sys.executable, "-c", code], cwd=CHECKOUT, capture_output=True, check=True
    )

    assert done.stdout.strip() == b""
