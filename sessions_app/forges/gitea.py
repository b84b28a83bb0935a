"""Gitea, and Forgejo, which grew from it."""

import re
from typing import Any
from urllib.parse import urlsplit

from sessions_app.forges.base import Branch, Pull, post_of, put_on_lines, thread_of
from sessions_app.forges.github_style import CONVERSATION, GitHubStyle, pull_in, side_of_hunk
from sessions_app.models.forge import Check, ForgeThread

# A job's name ends with what started it, which differs between a pull request and its base.
EVENT = re.compile(r" \((push|pull_request\w*)\)$")


class Gitea(GitHubStyle):
    def api_address(self) -> str:
        return f"{self.site}/api/v1"

    def find_open(self, project: str, source: Branch) -> Pull | None:
        for pull in self.client.get_all(f"{self.project_path(project)}/pulls", state="open"):
            its_project = (pull["head"]["repo"] or {}).get("full_name", "")
            if pull["head"]["ref"] == source.name and its_project.lower() == source.project.lower():
                return pull_in(pull)
        return None

    def checks(self, project: str, commit: str) -> list[Check]:
        checks = self.statuses(project, commit)
        for check in checks:
            check["name"] = EVENT.sub("", check["name"])
        return checks

    def log(self, project: str, commit: str, check: Check) -> str:
        if "/actions/runs/" not in check["url"]:
            return ""
        actions = f"{self.project_path(project)}/actions"
        for run in self.client.get_all(f"{actions}/runs", "workflow_runs", head_sha=commit):
            for job in self.client.get_all(f"{actions}/runs/{run['id']}/jobs", "jobs"):
                if urlsplit(job["html_url"]).path == urlsplit(check["url"]).path:
                    return self.client.end_of(f"{actions}/jobs/{job['id']}/logs")
        return ""

    def threads(self, project: str, number: int) -> list[ForgeThread]:
        reviews = self.reviews(project, number)
        path = f"{self.project_path(project)}/pulls/{number}/reviews"
        with_comments = [review for review in reviews if review["comments_count"]]
        comments = [each for review in with_comments for each in self.client.get(f"{path}/{review['id']}/comments")]
        # A thread is all the comments on one line.
        threads: dict[tuple[str, int, int], ForgeThread] = {}
        for comment in sorted(comments, key=lambda comment: comment["id"]):
            place = comment["path"], comment["position"], comment["original_position"]
            if place not in threads:
                threads[place] = _thread_at(comment)
            threads[place]["posts"].append(post_of(comment["user"], comment["body"]))
        return [*threads.values(), *self.conversation(project, number, reviews)]

    def reply(self, project: str, number: int, thread: ForgeThread, text: str) -> None:
        if thread["id"] == CONVERSATION:
            self.comment(project, number, text)
        else:
            comment = {"path": thread["path"], f"{thread['side']}_position": thread["last_line"], "body": text}
            path = f"{self.project_path(project)}/pulls/{number}/reviews"
            self.client.post(path, event="COMMENT", comments=[comment])


def _thread_at(comment: dict[str, Any]) -> ForgeThread:
    thread = thread_of(comment["id"], [], is_resolved=bool(comment["resolver"]))
    thread["path"] = comment["path"]
    side = "new" if comment["position"] else "old"
    line = comment["position"] or comment["original_position"]
    put_on_lines(thread, side, line, line, side_of_hunk(comment["diff_hunk"], side))
    return thread
