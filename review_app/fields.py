"""Columns for text that Oda does not control. PostgreSQL refuses NUL, and both databases refuse lone surrogates."""

import json
from typing import Any

from django.db import models


def storable(text: str) -> str:
    return text.replace("\0", "␀").encode(errors="backslashreplace").decode()


class FreeText(models.TextField[str, str]):
    def get_prep_value(self, value: Any) -> Any:
        value = super().get_prep_value(value)
        return None if value is None else storable(value)


class JSONText(models.Field[Any, Any]):
    """JSON kept as text, which unlike jsonb holds every string and keeps the order of keys."""

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else json.dumps(value, separators=(",", ":"))

    def from_db_value(self, value: str | None, expression: object, connection: object) -> Any:
        return None if value is None else json.loads(value)

    def value_to_string(self, obj: models.Model) -> Any:
        return self.value_from_object(obj)
