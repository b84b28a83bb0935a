"""For the few queries that run at every step. Django takes longer to build one than the database takes to answer."""

from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Field, Model, QuerySet


class CompiledQuery:
    """A `values_list` of fields, turned into SQL once and run any number of times, on any thread."""

    def __init__(self, queryset: QuerySet[Any, Any]) -> None:
        self._compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self._sql, self._parameters = self._compiler.as_sql()
        self._converters = self._compiler.get_converters([column for column, _sql, _alias in self._compiler.select])

    def rows(self) -> list[Any]:
        with connection.cursor() as cursor:
            cursor.execute(self._sql, self._parameters)
            return list(self._compiler.apply_converters(cursor.fetchall(), self._converters))


def update(model: type[Model], where: dict[str, Any], values: dict[str, Any]) -> int:
    """As `model.objects.filter(**where).update(**values)`, for the model's own fields and plain values."""
    sql, fields = _update_statement(model._meta, tuple(where), tuple(values))
    given = [*values.values(), *where.values()]
    parameters = [field.get_db_prep_save(value, connection) for field, value in zip(fields, given, strict=True)]
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return int(cursor.rowcount)


@cache
def _update_statement(meta: Any, where: tuple[str, ...], values: tuple[str, ...]) -> tuple[str, list[Field[Any, Any]]]:
    def equalities(names: tuple[str, ...]) -> list[str]:
        return [f'"{meta.get_field(name).column}" = %s' for name in names]

    sql = f'UPDATE "{meta.db_table}" SET {", ".join(equalities(values))} WHERE {" AND ".join(equalities(where))}'
    return sql, [meta.get_field(name) for name in (*values, *where)]
