"""What GitHub's API and Gitea's have in common."""

from typing import Any
from urllib.parse import quote

from sessions_app.forges.base import Branch, Forge, Issue, Pull, check_of, post_of, segment, thread_of, web_address
from sessions_app.models.forge import Check, CheckState, ForgeThread

CONVERSATION = "conversation"
STATES: dict[str, CheckState] = {"pending": "running", "success": "passed", "failure": "failed", "error": "failed"}
VERDICTS = {"APPROVED": "Approved.", "CHANGES_REQUESTED": "Asked for changes.", "REQUEST_CHANGES": "Asked for changes."}


class GitHubStyle(Forge):
    def project_path(self, project: str) -> str:
        return f"/repos/{quote(project)}"

    def login(self) -> str:
        return str(self.client.get("/user")["login"])

    def head_of(self, branch: Branch) -> str:
        commit = self.client.get(f"{self.project_path(branch.project)}/branches/{segment(branch.name)}")["commit"]
        return str(commit.get("sha") or commit["id"])

    def issue(self, project: str, number: int) -> Issue:
        path = f"{self.project_path(project)}/issues/{number}"
        issue = self.client.get(path)
        written = [issue, *self.client.get_all(f"{path}/comments")]
        return Issue(issue["title"], [post_of(each["user"], each.get("body")) for each in written])

    def open(self, source: Branch, base: Branch, title: str, description: str) -> Pull:
        head = source.name if source.project == base.project else with_owner(source)
        path = f"{self.project_path(base.project)}/pulls"
        return pull_in(self.client.post(path, title=title, body=description, head=head, base=base.name))

    def pull(self, project: str, number: int) -> Pull:
        return pull_in(self.client.get(f"{self.project_path(project)}/pulls/{number}"))

    def statuses(self, project: str, commit: str) -> list[Check]:
        """Returns the latest status of each name."""
        checks = []
        for status in self.client.get_all(f"{self.project_path(project)}/commits/{commit}/status", "statuses"):
            state = STATES.get(status.get("state") or status["status"], "skipped")
            url = status["target_url"] or ""
            # Gitea links to its own pages by their paths.
            if url.startswith("/"):
                url = "/".join(self.site.split("/")[:3]) + url
            key = f"status-{commit}-{status['id']}"
            checks.append(check_of(key, status["context"], state, url, status["description"]))
        return checks

    def reviews(self, project: str, number: int) -> list[Any]:
        """Returns the reviews that have been submitted."""
        reviews = self.client.get_all(f"{self.project_path(project)}/pulls/{number}/reviews")
        return [review for review in reviews if review["state"] != "PENDING"]

    def conversation(self, project: str, number: int, reviews: list[Any]) -> list[ForgeThread]:
        """Returns the comments and verdicts that are on no file as one thread, if there are any."""
        comments = self.client.get_all(f"{self.project_path(project)}/issues/{number}/comments")
        dated = [(comment["created_at"], post_of(comment["user"], comment.get("body"))) for comment in comments]
        for review in reviews:
            if text := f"{VERDICTS.get(review['state'], '')} {review['body']}".strip():
                dated.append((review["submitted_at"], post_of(review["user"], text)))
        posts = [post for _, post in sorted(dated, key=lambda pair: pair[0])]
        return [thread_of(CONVERSATION, posts)] if posts else []

    def comment(self, project: str, number: int, text: str) -> None:
        self.client.post(f"{self.project_path(project)}/issues/{number}/comments", body=text)


def with_owner(branch: Branch) -> str:
    return f"{branch.project.partition('/')[0]}:{branch.name}"


def pull_in(pull: dict[str, Any]) -> Pull:
    state = "merged" if pull.get("merged_at") else pull["state"]
    url = web_address(pull["html_url"])
    return Pull(pull["number"], url, pull["title"], state, pull["base"]["ref"], pull["head"]["sha"])


def side_of_hunk(hunk: str, side: str) -> list[str]:
    """Returns one side's lines from a comment's hunk, which ends at the comment's last line."""
    signs = (" ", "+") if side == "new" else (" ", "-")
    return [line[1:] for line in hunk.split("\n") if line.startswith(signs)]
