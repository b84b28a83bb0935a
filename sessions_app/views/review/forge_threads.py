"""Draws a pull request's threads among a review's rows."""

from typing import Any

from django.template.loader import render_to_string

from review_app.diffs.ranges import FileDiff
from sessions_app.models import PullRequest
from sessions_app.pages.pull_requests import PullView
from sessions_app.views.review.spans import AnySpan


def threads_on(span: AnySpan, diff: FileDiff) -> list[dict[str, Any]]:
    pull = span.version.session.pull_requests.filter(state=PullRequest.State.OPEN).last()
    if pull is None:
        return []
    drawn = []
    for view in PullView(pull, span.version).threads:
        is_on_file = span.root / view.thread["path"] in (diff.path, diff.renamed_from)
        if is_on_file and (line := view.line_in(diff)):
            html = render_to_string("pull_requests/thread.html", {"view": view, "pull": pull})
            drawn.append({"id": view.key, "side": view.thread["side"], "last_line": line, "html": html})
    return drawn
