"""The environment that Oda was started in. The `oda` program notes it before it changes anything."""

import os

_noted: dict[str, str] = {}


def note() -> None:
    _noted.update(os.environ)


def variables() -> dict[str, str]:
    """Where another program loads Oda, such as Daphne, nothing was noted, and the present ones stand in."""
    found = dict(_noted or os.environ)
    if found.get("DJANGO_SETTINGS_MODULE") == "oda_site.settings":
        del found["DJANGO_SETTINGS_MODULE"]
    return found


def value_of(name: str) -> str:
    return (_noted or os.environ).get(name, "")
