"""GitLab, where a pull request is called a merge request."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.core.cache import cache

from review_app.state import digest
from sessions_app.forges import base
from sessions_app.forges.base import Branch, Forge, Issue, Pull, check_of, post_of, segment, thread_of
from sessions_app.forges.errors import Missing
from sessions_app.models.forge import Check, CheckState, ForgeThread, Post

STATES = {"merged": "merged", "closed": "closed"}
CHECK_STATES: dict[str, CheckState] = {
    "success": "passed",
    "failed": "failed",
    "canceled": "skipped",
    "skipped": "skipped",
    "manual": "skipped",
}
SECTION_MARK = re.compile(r"section_(start|end):\d+:\S+?\r")
# GitLab would carry out a line such as `/merge`, which a model or a template may have written.
QUICK_ACTION = re.compile(r"(?im)^(?=/merge\b)")


class GitLab(Forge):
    def api_address(self) -> str:
        return f"{self.site}/api/v4"

    def project_path(self, project: str) -> str:
        return f"/projects/{segment(project)}"

    def login(self) -> str:
        return str(self.client.get("/user")["username"])

    def head_of(self, branch: Branch) -> str:
        path = f"{self.project_path(branch.project)}/repository/branches/{segment(branch.name)}"
        return str(self.client.get(path)["commit"]["id"])

    def issue(self, project: str, number: int) -> Issue:
        path = f"{self.project_path(project)}/issues/{number}"
        issue = self.client.get(path)
        posts = [post_of(issue["author"], issue["description"])]
        # Even a public issue's comments need a token.
        if self.client.has_token:
            posts += _posts_in(self.client.get_all(f"{path}/notes", sort="asc"))
        return Issue(issue["title"], posts)

    def find_open(self, project: str, source: Branch) -> Pull | None:
        path = f"{self.project_path(project)}/merge_requests"
        found = self.client.get_all(path, state="opened", source_branch=source.name)
        own = [each for each in found if each["source_project_id"] == self._id_of(source.project)]
        return _pull_in(own[0]) if own else None

    def open(self, source: Branch, base: Branch, title: str, description: str) -> Pull:
        opened = self.client.post(
            f"{self.project_path(source.project)}/merge_requests",
            title=title,
            description=QUICK_ACTION.sub(r"\\", description),
            source_branch=source.name,
            target_branch=base.name,
            target_project_id=self._id_of(base.project),
        )
        return _pull_in(opened)

    def pull(self, project: str, number: int) -> Pull:
        request = self.client.get(f"{self.project_path(project)}/merge_requests/{number}")
        return replace(_pull_in(request), tested=self._tested(request))

    def _tested(self, request: dict[str, Any]) -> tuple[str, str] | None:
        """Its pipeline may run in a fork, or on the result of the merge. After a push it is the last commit's."""
        pipeline = request.get("head_pipeline")
        if not pipeline:
            return None
        project, commit = str(pipeline["project_id"]), pipeline["sha"]
        heads = [commit]
        if pipeline["ref"].endswith("/merge"):
            heads += self.client.get(f"{self.project_path(project)}/repository/commits/{commit}")["parent_ids"]
        return (project, commit) if request["sha"] in heads else None

    def checks(self, project: str, commit: str) -> list[Check]:
        statuses = self.client.get_all(f"{self.project_path(project)}/repository/commits/{commit}/statuses")
        latest = {status["name"]: status for status in sorted(statuses, key=lambda status: status["id"])}
        return [_check_in(status) for status in latest.values()]

    def log(self, project: str, commit: str, check: Check) -> str:
        log = self.client.end_of(f"{self.project_path(project)}/jobs/{check['id']}/trace")
        return SECTION_MARK.sub("", log)

    def threads(self, project: str, number: int) -> list[ForgeThread]:
        threads = []
        for discussion in self.client.get_all(f"{self.project_path(project)}/merge_requests/{number}/discussions"):
            if posts := _posts_in(discussion["notes"]):
                first = discussion["notes"][0]
                thread = thread_of(discussion["id"], posts, is_resolved=bool(first.get("resolved")))
                if first.get("position"):
                    self._place(thread, project, first["position"])
                threads.append(thread)
        return threads

    def reply(self, project: str, number: int, thread: ForgeThread, text: str) -> None:
        discussion = f"{self.project_path(project)}/merge_requests/{number}/discussions/{segment(thread['id'])}"
        self.client.post(f"{discussion}/notes", body=text)

    def _id_of(self, project: str) -> int:
        return int(self.client.get(self.project_path(project))["id"])

    def _place(self, thread: ForgeThread, project: str, position: dict[str, Any]) -> None:
        side = "new" if position.get("new_line") else "old"
        thread["path"] = position["new_path"]
        if last := position.get(f"{side}_line"):
            first = (position.get("line_range") or {}).get("start", {}).get(f"{side}_line") or last
            commit = position["head_sha" if side == "new" else "base_sha"]
            file = f"{self.project_path(project)}/repository/files/{segment(position[f'{side}_path'])}"
            base.put_on_lines(thread, side, first, last, self._lines(f"{file}/raw?ref={commit}", first, last))

    def _lines(self, path: str, first: int, last: int) -> list[str]:
        """Returns some lines of a commit's file, and those just before them. They never change."""
        key = "forge:" + digest(f"{self.site}{path} {first} {last}".encode())
        lines: list[str] | None = cache.get(key)
        if lines is None:
            lines = []
            with suppress(Missing):
                lines = self.client.text(path).split("\n")[max(0, first - 1 - base.CONTEXT_LINES) : last]
            cache.set(key, lines, timeout=None)
        return lines


def _posts_in(notes: list[Any]) -> list[Post]:
    return [post_of(note["author"], note["body"]) for note in notes if not note["system"]]


def _check_in(status: dict[str, Any]) -> Check:
    state = CHECK_STATES.get(status["status"], "running")
    if state == "failed" and status["allow_failure"]:
        state = "skipped"
    return check_of(str(status["id"]), status["name"], state, status["target_url"], status["description"])


def _pull_in(request: dict[str, Any]) -> Pull:
    url = base.web_address(request["web_url"])
    state = STATES.get(request["state"], "open")
    return Pull(request["iid"], url, request["title"], state, request["target_branch"], request["sha"] or "")
