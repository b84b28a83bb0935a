"""Hashed, compressed static files, gathered without a build step."""

import hashlib
import re
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.staticfiles.finders import get_finders
from django.core.management import call_command
from whitenoise.storage import CompressedManifestStaticFilesStorage

# django-htmx ships two major versions, readable and minified; Oda loads three of those files.
UNUSED = ["*-4.js", "*-4.min.js", "*-2.js"]
# It is written as one file a component, and served as one file.
STYLESHEET = "css/app.css"
IMPORT = re.compile(r'@import url\("(.+)"\);')


class Storage(CompressedManifestStaticFilesStorage):  # type: ignore[misc]
    support_js_module_import_aggregation = True

    def post_process(self, paths: dict[str, tuple[Any, str]], **options: Any) -> Any:
        source = Path(paths[STYLESHEET][0].path(STYLESHEET))
        joined = IMPORT.sub(lambda found: source.with_name(found[1]).read_text("utf-8"), source.read_text("utf-8"))
        Path(self.path(STYLESHEET)).write_text(joined, "utf-8")
        return super().post_process(paths | {STYLESHEET: (self, STYLESHEET)}, **options)


def collect_if_changed() -> None:
    sources = sorted(
        (path, storage.get_modified_time(path)) for finder in get_finders() for path, storage in finder.list(UNUSED)
    )
    fingerprint = hashlib.sha256(repr((settings.STATIC_URL, sources)).encode()).hexdigest()
    stamp = settings.ODA_DATA_DIR / "static-fingerprint"
    if not stamp.exists() or stamp.read_text() != fingerprint:
        call_command("collectstatic", interactive=False, verbosity=0, ignore_patterns=UNUSED)
        stamp.write_text(fingerprint)
