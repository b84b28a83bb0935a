"""Turns templates into patches for one open page."""

from typing import Any

from django.template.loader import render_to_string

from sessions_app.models import Version
from sessions_app.pages import masked
from sessions_app.pages.viewer import Viewer
from sessions_app.sandbox.secrets import mask_for_others

Patch = dict[str, Any]
"""One change to a page. static/js/patches.js applies it."""


class Drawing:
    def __init__(self, viewer: Viewer, version: Version) -> None:
        self._context = {"viewer": viewer, "chat": version.session, "version": version}
        self._viewer = viewer
        self._last_sent: dict[str, str] = {}

    def patch(self, template: str, context: dict[str, Any], into: str = "") -> Patch:
        """Renders a patch. The page updates the element with this HTML's id, or else adds one to the element `into`."""
        html: str = render_to_string(template, self._context | context)
        if not self._viewer.is_owner:
            html = masked.in_html(html, mask_for_others(self._viewer.chat))
        return {"html": html, "into": into}

    def if_changed(self, name: str, template: str, context: dict[str, Any], into: str = "") -> list[Patch]:
        """Renders a patch, or none if the same HTML was last sent under this name."""
        patch = self.patch(template, context, into)
        if self._last_sent.get(name) == patch["html"]:
            return []
        self._last_sent[name] = patch["html"]
        return [patch]

    def forget(self, name: str) -> None:
        self._last_sent.pop(name, None)
