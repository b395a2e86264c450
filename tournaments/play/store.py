"""The statements that run for every entrant or comparison, where the ORM would cost the most."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
from django.db import connection

from jobs.models import Job
from tournaments.judges.verdicts import Verdict, storable
from tournaments.models import Round, Tournament

if TYPE_CHECKING:
    from tournaments.ratings.standings import Table
    from tournaments.reading.things import Entry


class Match(NamedTuple):
    """The ids of a comparison and of its entrants."""

    id: int
    left: int
    right: int


def add_entrants(tournament: Tournament, field: "list[Entry]", set_aside: "list[Entry]") -> None:
    """`field` is in seed order."""
    seeds = [*range(1, len(field) + 1), *[None] * len(set_aside)]
    columns = "tournament_id, name, data, seed, set_aside"
    with (
        connection.cursor() as cursor,
        cursor.copy(f"COPY tournaments_entrant ({columns}) FROM STDIN") as copy,
    ):
        for entry, seed in zip(field + set_aside, seeds, strict=True):
            data = msgspec.json.encode(entry.data).decode()
            copy.write_row((tournament.pk, entry.name, data, seed, entry.set_aside))


def entrant_ids(tournament: Tournament) -> list[int]:
    """In seed order."""
    [ids] = _row(
        "SELECT json_agg(id ORDER BY seed) FROM tournaments_entrant"
        " WHERE tournament_id = %s AND seed IS NOT NULL",
        [tournament.pk],
    )
    return list(ids)


def reserve_comparison_ids(count: int) -> list[int]:
    """Known ids let a comparison be inserted with its job's id, which saves updating it."""
    [ids] = _row(
        """
        SELECT json_agg(nextval(sequence::regclass))
        FROM pg_get_serial_sequence('tournaments_comparison', 'id') sequence, generate_series(1, %s)
        """,
        [count],
    )
    return list(ids)


def add_comparisons(
    round_: Round, matches: list[Match], rematches: Iterable[bool], job_ids: list[int]
) -> None:
    """Comparisons past the end of `job_ids` get no job."""
    _execute(
        """
        INSERT INTO tournaments_comparison (round_id, id, left_id, right_id, is_rematch, job_id)
        SELECT %s, * FROM unnest(%s::int8[], %s::int8[], %s::int8[], %s::bool[], %s::int8[])
        """,
        [round_.pk, *map(_array, (*zip(*matches, strict=True), rematches, job_ids))],
    )


def assign_jobs(comparison_ids: list[int], job_ids: list[int]) -> None:
    _execute(
        """
        UPDATE tournaments_comparison SET job_id = new.job_id
        FROM unnest(%s::int8[], %s::int8[]) new (id, job_id)
        WHERE tournaments_comparison.id = new.id
        """,
        [_array(comparison_ids), _array(job_ids)],
    )


def save_verdict(comparison_id: int, verdict: Verdict) -> None:
    """The first verdict stands."""
    _execute(
        "UPDATE tournaments_comparison"
        " SET state = 'decided', winner = %s, confidence = %s, reasons = %s"
        " WHERE id = %s AND state = 'pending'",
        [verdict.winner, verdict.confidence, storable(verdict.reasons), comparison_id],
    )


def collect_verdicts(round_: Round, calls: int) -> None:
    """Copy the verdicts that an instant judge's jobs have returned to the round's comparisons."""
    # Whatever the statistics say of a round this new, the subquery finds each job by its key.
    _execute(
        f"""
        UPDATE tournaments_comparison c
        SET (state, calls, winner, confidence, reasons) = (
            SELECT 'decided', %s, result ->> 'winner', (result ->> 'confidence')::float8,
                   result ->> 'reasons'
            FROM {Job._meta.db_table} WHERE id = c.job_id
        )
        WHERE round_id = %s AND state = 'pending'
          AND (SELECT result ? 'winner' FROM {Job._meta.db_table} WHERE id = c.job_id)
        """,
        [calls, round_.pk],
    )


def count_calls(comparison_id: int, calls: int) -> None:
    _execute(
        "UPDATE tournaments_comparison SET calls = calls + %s WHERE id = %s", [calls, comparison_id]
    )


def outcomes(round_ids: list[int]) -> list[list[int]]:
    """Of the decided and void comparisons: ids, left ids, right ids and each side's half-points."""
    columns = _row(
        """
        SELECT json_agg(id)::text, json_agg(left_id)::text, json_agg(right_id)::text,
               json_agg(CASE winner WHEN 'left' THEN 2 WHEN 'tie' THEN 1 ELSE 0 END)::text,
               json_agg(CASE winner WHEN 'right' THEN 2 WHEN 'tie' THEN 1 ELSE 0 END)::text
        FROM tournaments_comparison
        WHERE round_id = ANY(%s) AND state IN ('decided', 'void')
        """,
        [round_ids],
    )
    return [msgspec.json.decode(column or "[]") for column in columns]


def save_standings(ids: list[int], table: "Table") -> None:
    """`ids` are the entrants', in the table's order."""
    columns: list[Sequence[object]] = [ids, table.rank, table.points, table.played]
    columns += [table.strength, table.error, table.group, table.tie_break]
    _execute(
        """
        UPDATE tournaments_entrant
        SET rank = new.rank, points = new.points, played = new.played, strength = new.strength,
            standard_error = new.error, "group" = new.part, tie_break = new.tie_break
        FROM unnest(%s::int8[], %s::int[], %s::float8[], %s::int[], %s::float8[], %s::float8[],
                    %s::int[], %s::text[])
            new (id, rank, points, played, strength, error, part, tie_break)
        WHERE tournaments_entrant.id = new.id
        """,
        list(map(_array, columns)),
    )


def save_previous_ranks(tournament: Tournament, previous: Tournament) -> None:
    ranks = json.dumps(dict(previous.standings().values_list("name", "rank")))
    _execute(
        "UPDATE tournaments_entrant SET previous_rank = (%s::jsonb ->> name)::int"
        " WHERE tournament_id = %s",
        [ranks, tournament.pk],
    )


def _array(values: Iterable[object]) -> str:
    """An array literal of numbers, booleans or plain words. The driver is ten times slower."""
    return "{" + msgspec.json.encode(list(values)).decode()[1:-1] + "}"


def _execute(statement: str, parameters: Sequence[Any]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)


def _row(statement: str, parameters: Sequence[Any]) -> tuple[Any, ...]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return tuple(cursor.fetchone())
