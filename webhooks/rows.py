"""Reads and writes whole model rows on the paths that every notification takes.

The ORM takes several times longer to build these statements than PostgreSQL takes to run them.
"""

import functools
from collections.abc import Sequence
from typing import TypeVar

import orjson
from django.core.exceptions import ObjectDoesNotExist
from django.db import connection, models

Row = TypeVar("Row", bound=models.Model)


def select(model: type[Row], where: str, *parameters: object) -> list[Row]:
    """The rows that meet an SQL condition, with `%s` for each parameter."""
    statement, columns, json_positions = _select_from(model)
    with connection.cursor() as cursor:
        cursor.execute(f"{statement} WHERE {where}", parameters)  # type: ignore[arg-type]
        found = [list(values) for values in cursor.fetchall()]
    for values in found:
        for position in json_positions:
            values[position] = orjson.loads(values[position])
    return [model.from_db(connection.alias, columns, values) for values in found]


def get(model: type[Row], where: str, *parameters: object) -> Row:
    """The row that meets a condition on unique columns."""
    for row in select(model, where, *parameters):
        return row
    raise ObjectDoesNotExist(f"There is no {model._meta.verbose_name} {parameters}.")


def write(rows: Sequence[models.Model], *, unique: str = "") -> None:
    """Insert rows of one model and give each its id. One whose `unique` columns exist updates."""
    if not rows:
        return
    statement, columns = _insert_into(type(rows[0]), unique)
    values = [{column: getattr(row, column) for column in columns} for row in rows]
    with connection.cursor() as cursor:
        cursor.execute(statement, [orjson.dumps(values, default=str).decode()])
        for row, (pk,) in zip(rows, cursor.fetchall(), strict=True):
            row.pk, row._state.adding, row._state.db = pk, False, connection.alias


@functools.cache
def _select_from(model: type[models.Model]) -> tuple[str, list[str], list[int]]:
    fields = model._meta.concrete_fields
    columns = [each.attname for each in fields]
    json_positions = [n for n, each in enumerate(fields) if isinstance(each, models.JSONField)]
    return f"SELECT {', '.join(columns)} FROM {model._meta.db_table}", columns, json_positions


@functools.cache
def _insert_into(model: type[models.Model], unique: str) -> tuple[str, list[str]]:
    table = model._meta.db_table
    columns = [each.attname for each in model._meta.concrete_fields if not each.primary_key]
    names, excluded = ", ".join(columns), ", ".join(f"excluded.{each}" for each in columns)
    or_update = f"ON CONFLICT ({unique}) DO UPDATE SET ({names}) = ({excluded})" if unique else ""
    rows = f"SELECT {names} FROM jsonb_populate_recordset(NULL::{table}, %s)"
    return f"INSERT INTO {table} ({names}) {rows} {or_update} RETURNING id", columns
