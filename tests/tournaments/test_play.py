import logging
import pkgutil
from collections import Counter
from datetime import date

import pytest
from django.core.management import CommandError
from django.db import IntegrityError, connection, transaction

import jobs
import tournaments
from jobs.models import Job
from jobs.testing import enqueued, run_jobs
from tests.tournaments import handlers as host
from tests.tournaments.judges import heavier, weights
from tournaments import handlers
from tournaments.models import Round, Tournament
from tournaments.play import repair, rounds

pytestmark = pytest.mark.django_db

ROUND_ROBIN = {"judge": "heavier", "format": "round-robin"}


def played(tournament):
    run_jobs()
    tournament.refresh_from_db()
    return tournament


def order(tournament):
    return [entrant.name for entrant in tournament.standings()]


def course(tournament):
    """Everything that must not depend on how the jobs happened to run."""
    comparisons = tournament.comparisons.order_by("pk")
    return (
        list(comparisons.values_list("round__number", "left__name", "right__name", "winner")),
        tournaments.report(tournament)["standings"],
    )


def run_only(job_ids):
    """Run these comparisons' jobs, cancel the others', and keep the round from closing."""
    jobs.pause(handler="tournaments.close_round")
    held = (
        Job.objects.unfinished().exclude(handler="tournaments.close_round").exclude(pk__in=job_ids)
    )
    jobs.cancel(held)
    run_jobs()
    jobs.resume(handler="tournaments.close_round")


def test_each_comparison_is_a_job_and_the_closing_job_waits_for_them_all():
    tournament = tournaments.start(weights(8), judge=heavier)

    comparing, [closing] = enqueued(handlers.ask_judge), enqueued(handlers.close_round)
    assert {job.pk for job in comparing} == {each.job_id for each in tournament.comparisons}
    assert (len(comparing), closing.state) == (4, "waiting")
    assert {job.flow_id for job in [*comparing, closing]} == {tournament.flow_id}


@pytest.mark.parametrize("judge", ["heavier", "heavier_at_once"])
@pytest.mark.parametrize("name", ["swiss", "round-robin", "knockout", "top-k"])
def test_every_format_plays_what_it_planned_and_finds_the_best(name, judge):
    tournament = played(tournaments.start(weights(7), judge=judge, format=name))

    report = tournaments.report(tournament)
    assert (report["state"], report["provisional"]) == ("finished", False)
    assert report["comparisons"] == report["calls"] == report["comparisons_planned"]
    assert report["rounds"] == report["rounds_planned"]
    assert order(tournament)[0] == "W7"
    assert not Job.objects.exclude(state="succeeded").exists()


def test_a_bye_earns_a_point_but_says_nothing_of_strength(court):
    tournament = played(tournaments.start(weights(3), judge="heavier", rounds=1))

    [bye] = tournament.entrants.filter(pk__in=tournament.rounds.get().byes)
    assert len(court.asked) == 1
    assert [entrant.points for entrant in tournament.standings()] == [1, 1, 0]
    assert (bye.points, bye.strength, bye.played) == (1, 0, 0)


def test_jobs_that_are_delivered_twice_change_nothing(court):
    tournament = tournaments.start(weights(8), judge="heavier", rounds=2)
    [closing] = enqueued(handlers.close_round)
    for job in [*enqueued(handlers.ask_judge), closing]:
        jobs.find_handler(job.handler).enqueue(**job.arguments)

    played(tournament)

    again = rounds.close(tournament.pk, 1, closing.pk)

    second = tournament.rounds.get(number=2).comparisons.values_list("left", "right")
    assert isinstance(again, jobs.NothingToDo)
    assert list(Counter(each for pair in second for each in pair).values()) == [1] * 8
    assert len(court.asked) == len(set(court.asked)) == 8
    with pytest.raises(IntegrityError), transaction.atomic():
        Round.objects.create(tournament=tournament, number=2, size=4)


def test_a_second_delivery_of_a_closing_job_opens_no_second_round():
    tournament = tournaments.start(weights(8), judge="heavier_at_once")
    [closing] = enqueued(handlers.close_round)
    run_only([job.pk for job in enqueued(handlers.compare)])

    first, again = (rounds.close(tournament.pk, 1, closing.pk) for _ in range(2))

    assert first == "Round 2 is open."
    assert isinstance(again, jobs.NothingToDo)
    assert [each.comparisons.count() for each in tournament.rounds.all()] == [4, 4]


def test_the_order_of_the_input_does_not_matter_but_the_seed_does():
    fields = [(weights(9), 1), (weights(9)[::-1], 1), (weights(9), 2)]

    first, reordered, reseeded = (
        course(played(tournaments.start(field, judge="heavier_at_once", rounds=3, seed=seed)))
        for field, seed in fields
    )

    assert first == reordered != reseeded


def test_a_seed_column_seeds_the_knockout():
    field = [each | {"seed": 9 - each["weight"]} for each in weights(8)]

    tournament = tournaments.start(field, judge="heavier", format="knockout")

    pairs = [{each.left.name, each.right.name} for each in tournament.comparisons.order_by("pk")]
    assert pairs == [{"W8", "W1"}, {"W5", "W4"}, {"W7", "W2"}, {"W6", "W3"}]


@pytest.mark.parametrize("judge", ["heavier", "heavier_at_once"])
def test_a_failure_stops_the_tournament_and_names_the_cause_until_it_is_resumed(court, judge):
    court.failing["W3"] = jobs.PermanentError("The scales are broken.")
    tournament = played(tournaments.start(weights(6), judge=judge, format="round-robin"))

    assert tournament.state == "stopped"
    assert "W3" in tournament.reason
    assert "round 1. PermanentError: The scales are broken." in tournament.reason
    assert repair.reconcile() == []
    assert not tournament.rounds.exclude(closed_at=None).exists()

    court.failing.clear()
    played(tournaments.resume(tournament))

    assert order(tournament) == ["W6", "W5", "W4", "W3", "W2", "W1"]
    assert not Job.objects.filter(state="failed").exists()


def test_a_passing_error_is_retried_and_a_lasting_one_uses_up_its_attempts(court):
    court.failing["W1"] = ConnectionError("No route.")

    tournament = played(tournaments.start(weights(2), judge="heavier"))

    assert len(court.asked) == 6
    assert tournament.reason.endswith("ConnectionError: No route.")


def test_a_judge_that_returns_nothing_is_a_failure_and_not_a_draw():
    tournament = played(tournaments.start(weights(2), judge="undecided"))

    assert "The judge 'undecided' returned 'None'" in tournament.reason


def test_allowed_voids_count_for_neither_side(court):
    court.failing["W4"] = jobs.PermanentError("Too heavy to lift.")

    tournament = played(tournaments.start(weights(4), void_share=0.5, **ROUND_ROBIN))

    report, void = tournaments.report(tournament), tournament.entrants.get(name="W4")
    assert (report["state"], report["comparisons"], report["void"]) == ("finished", 3, 3)
    assert (void.points, void.played, void.strength) == (0, 0, 0)
    assert "2 groups" in report["notes"][0]


def test_one_void_too_many_stops_the_tournament(court):
    court.failing["W4"] = jobs.PermanentError("Too heavy to lift.")

    tournament = played(tournaments.start(weights(4), void_share=0.4, **ROUND_ROBIN))

    assert tournament.state == "stopped"
    assert "round 3, past the 2 that may be void" in tournament.reason


@pytest.mark.parametrize("hold", [tournaments.pause, tournaments.cancel])
def test_a_held_tournament_asks_nothing_and_resumes_without_asking_twice(court, hold):
    expected = course(played(tournaments.start(weights(8), judge="heavier", rounds=3)))
    court.asked.clear()
    tournament = tournaments.start(weights(8), judge="heavier", rounds=3)
    run_only([each.job_id for each in tournament.comparisons[:2]])
    repair.reconcile()

    hold(tournament)
    repair.reconcile()
    run_jobs()
    assert len(court.asked) == 2

    assert course(played(tournaments.resume(tournament))) == expected
    assert len(court.asked) == 12


@pytest.mark.parametrize(
    "mistake",
    [
        lambda tournament: Job.objects.all().delete(),
        lambda tournament: jobs.cancel(Job.objects.all()),
        lambda tournament: jobs.cancel_flow(tournament.flow_id),
        lambda tournament: Job.objects.filter(handler="tournaments.close_round").delete(),
    ],
    ids=["deleted", "cancelled", "flow cancelled", "closing job deleted"],
)
def test_the_reconciler_rebuilds_jobs_from_the_rows(court, mistake):
    tournament = tournaments.start(weights(6), **ROUND_ROBIN)
    run_only([tournament.comparisons.first().job_id])
    repair.reconcile()
    assert repair.reconcile() == []
    mistake(tournament)
    assert played(tournament).is_running

    handlers.reconcile.enqueue()

    assert played(tournament).state == "finished"
    assert len(court.asked) == len(set(court.asked)) == 15


@pytest.mark.parametrize("step", ["repair._has_lost_jobs", "rounds.advance"])
def test_an_error_in_repairing_one_tournament_is_reported_and_spares_the_others(
    monkeypatch, command, step
):
    first, broken, last = (tournaments.start(weights(4), **ROUND_ROBIN) for _ in range(3))
    Job.objects.all().delete()
    usual = pkgutil.resolve_name(f"tournaments.play.{step}")

    def fail_for_one(tournament):
        if tournament == broken:
            connection.cursor().execute("SELECT 1 / 0")
        return usual(tournament)

    with monkeypatch.context() as patch:
        patch.setattr(f"tournaments.play.{step}", fail_for_one)
        with pytest.raises(CommandError, match=f"{broken.pk} could not be .* division by zero"):
            command("reconcile")

    assert played(first).state == played(last).state == "finished"
    assert repair.reconcile() == [broken.pk]


@pytest.mark.parametrize("then", ["gone", host.takes_something_else.name])
def test_a_tournament_whose_then_is_gone_is_stopped_and_stays_provisional(then):
    tournament = tournaments.start(weights(2), judge="heavier")
    run_only([tournament.comparisons.get().job_id])
    Job.objects.all().delete()
    Tournament.objects.update(then=then)

    repair.reconcile()

    tournament.refresh_from_db()
    assert tournament.state == "stopped"
    assert (tournament.provisional, tournament.finished_at) == (True, None)


@pytest.mark.parametrize("judge", ["heavier", "never_ready"])
def test_a_host_s_judge_cannot_ask_to_wait_for_ever(court, settings, judge):
    settings.TOURNAMENTS = {"MAX_WAIT": 0}
    court.failing["W1"] = jobs.RetryLater(1)

    tournament = played(tournaments.start(weights(2), judge=judge))

    assert tournament.state == "stopped"
    assert "Asked to wait 1 s." in tournament.reason


def test_the_closing_job_replaces_a_cancelled_comparison_by_itself():
    tournament = tournaments.start(weights(4), **ROUND_ROBIN)

    jobs.cancel(tournament.comparisons.first().job_id)

    assert played(tournament).comparisons.decided().count() == 6


def test_a_closing_job_that_fails_for_good_stops_the_tournament(monkeypatch):
    tournament = tournaments.start(weights(4), **ROUND_ROBIN)
    with monkeypatch.context() as patch:
        patch.setattr("tournaments.play.rating.rate", lambda tournament: 1 / 0)
        run_jobs()

    repair.reconcile()

    assert "could not be closed. ZeroDivisionError" in played(tournament).reason
    tournaments.resume(tournament)
    assert played(tournament).state == "finished"


@pytest.mark.parametrize("budget", [4, 6])
def test_a_budget_ends_it_with_provisional_standings_and_more_carries_it_on(court, budget):
    tournament = played(tournaments.start(weights(8), judge="heavier", rounds=3, budget=budget))

    assert (tournament.state, tournament.provisional) == ("finished", True)
    assert len(court.asked) == sum(each.played for each in tournament.standings()) / 2 == budget
    with pytest.raises(tournaments.InputError, match="Resume it with a larger one"):
        tournaments.resume(tournament)

    tournaments.resume(tournament, budget=100)

    assert not played(tournament).provisional
    assert len(court.asked) == 12
    unlimited = played(tournaments.start(weights(8), judge="heavier", rounds=3))
    assert course(tournament) == course(unlimited)


def test_retries_cannot_overspend_the_budget(court):
    court.failing["W1"] = ConnectionError()

    tournament = played(tournaments.start(weights(4), budget=4, **ROUND_ROBIN))

    assert len(court.asked) == 4
    assert (tournament.state, tournament.provisional) == ("finished", True)


def test_a_series_shows_each_change_of_rank_and_tells_the_host():
    def run(**closes):
        prices = {name: {date(2024, 1, 1): 1, date(2024, 1, 2): x} for name, x in closes.items()}
        return played(tournaments.start(prices, judge="return", series="daily", then=host.crown))

    run(A=3, B=2, C=1)
    report = tournaments.report(run(A=2, B=9, D=1))

    changes = [(row["entrant"], row["change"]) for row in report["standings"]]
    assert changes == [("B", 1), ("A", -1), ("D", None)]
    crowned = Job.objects.filter(handler=host.crown.name).order_by("pk")
    assert [job.result for job in crowned] == ["A", "B"]


def test_a_handler_that_cannot_take_the_result_is_refused_at_the_start():
    with pytest.raises(tournaments.InputError, match="must take one argument, tournament_id"):
        tournaments.start(weights(2), judge="heavier", then=host.takes_something_else)


def test_a_key_starts_a_tournament_once():
    first, again = (tournaments.start(weights(4), judge="heavier", key="noon") for _ in range(2))

    assert first == again == Tournament.objects.get()
    assert first.entrants.count() == 4


def test_a_finished_tournament_cannot_be_paused_or_resumed():
    tournament = played(tournaments.start(weights(2), judge="heavier"))

    for change in (tournaments.pause, tournaments.cancel, tournaments.resume):
        with pytest.raises(tournaments.InputError, match="is finished, so it cannot be"):
            change(tournament)


@pytest.mark.parametrize("judge", ["heavier", "heavier_at_once"])
def test_the_jobs_of_a_deleted_tournament_end_quietly(judge):
    tournaments.start(weights(4), judge=judge).delete()

    assert {job.state for job in run_jobs()} == {"succeeded"}


def test_log_records_carry_the_tournament_and_flow_ids(caplog):
    tournament = tournaments.start(weights(2), judge="heavier")

    with caplog.at_level(logging.INFO):
        run_jobs()

    ours = [record for record in caplog.records if "tournaments" in record.name]
    assert {record.name.split(".")[-1] for record in ours} == {"judges", "rounds", "lifecycle"}
    assert {(each.tournament_id, each.flow_id) for each in ours} == {
        (tournament.pk, tournament.flow_id)
    }
