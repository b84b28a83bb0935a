"""Hashed, compressed static files, gathered without a build step."""

import hashlib
import re
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.staticfiles.finders import get_finders
from django.contrib.staticfiles.storage import HashedFilesMixin
from django.core.management import call_command
from whitenoise.storage import CompressedManifestStaticFilesStorage

# django-htmx ships two major versions, readable and minified; Oda loads three of those files.
# The admin site's largest scripts are for widgets that Oda does not use.
UNUSED = ["*-4.js", "*-4.min.js", "*-2.js", "select2", "jquery.js", "xregexp.js"]
# It is written as one file a component, and served as one file.
STYLESHEET = "css/app.css"
IMPORT = re.compile(r'@import url\("(.+)"\);')


class Storage(CompressedManifestStaticFilesStorage):  # type: ignore[misc]
    # Looking for imports is slow, and only Oda's own scripts have any.
    patterns = (
        ("*.css", dict(HashedFilesMixin.patterns)["*.css"]),
        ("js/*.js", HashedFilesMixin._js_module_import_aggregation_patterns[1]),  # type: ignore[attr-defined]
    )

    def post_process(self, paths: dict[str, tuple[Any, str]], **options: Any) -> Any:
        source_storage, _ = paths[STYLESHEET]
        joined = _with_imports_inlined(Path(source_storage.path(STYLESHEET)))
        Path(self.path(STYLESHEET)).write_text(joined, "utf-8")
        return super().post_process(paths | {STYLESHEET: (self, STYLESHEET)}, **options)


def _with_imports_inlined(stylesheet: Path) -> str:
    def imported_text(rule: re.Match[str]) -> str:
        return stylesheet.with_name(rule[1]).read_text("utf-8")

    return IMPORT.sub(imported_text, stylesheet.read_text("utf-8"))


def _fingerprint() -> str:
    files = [file for finder in get_finders() for file in finder.list(UNUSED)]
    change_times = sorted((path, storage.get_modified_time(path)) for path, storage in files)
    return hashlib.sha256(repr((settings.STATIC_URL, change_times)).encode()).hexdigest()


def collect_if_changed() -> None:
    fingerprint = _fingerprint()
    stamp = settings.ODA_DATA_DIR / "static-fingerprint"
    if not stamp.exists() or stamp.read_text() != fingerprint:
        call_command("collectstatic", interactive=False, verbosity=0, ignore_patterns=UNUSED)
        stamp.write_text(fingerprint)
