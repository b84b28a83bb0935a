"""Finds Chromium and Playwright, without importing either."""

import shutil
from importlib.util import find_spec
from pathlib import Path

CHROMIUM_NAMES = (
    *("chromium", "google-chrome-stable", "google-chrome", "chromium-browser"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
# A snap cannot start inside another sandbox.
SNAPS = "/snap/"


def find_chromium() -> str | None:
    found = filter(None, map(shutil.which, CHROMIUM_NAMES))
    return next((path for path in found if not path.startswith(SNAPS)), None)


def find_packages() -> Path | None:
    """Returns the folder in which Playwright is installed."""
    spec = find_spec("playwright")
    return Path(spec.origin).parents[1].resolve() if spec and spec.origin else None


def what_to_install() -> list[str]:
    """Returns a sentence for each part that is missing."""
    remedies = []
    if find_chromium() is None:
        remedies.append("Install Chromium or Google Chrome, not as a snap, and put it on PATH.")
    if find_packages() is None:
        remedies.append("Install Oda's browser extra: pipx install --force '.[browser]', or pip install playwright.")
    return remedies
