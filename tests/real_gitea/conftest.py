"""A real Gitea on loopback. Only its Actions runner is played here, over the runner's own protocol."""

import getpass
import subprocess
from contextlib import suppress

import httpx2
import pytest
from django.utils import timezone

from tests.support.git import commit_all, git
from tests.support.programs import require_program
from tests.support.sites import free_port
from tests.support.waiting import eventually

SETTINGS = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
RUN_USER = {user}
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 2
[cron.update_checker]
ENABLED = false
"""
WORKFLOW = """\
name: ci
on: [pull_request]
jobs:
  tests:
    runs-on: scripted
    steps: [{run: make test}]
"""
SCOPES = "read:user,write:repository,write:issue"


class Gitea:
    kind = "gitea"

    def __init__(self, site, tokens):
        self.site = site
        self.token = tokens["owner"]
        self.remote = f"{site}/owner/shop.git"
        self._tokens = tokens
        self._runner = {}

    def ask(self, method, path, who="admin", **body):
        headers = {"Authorization": f"token {self._tokens[who]}"}
        address = f"{self.site}/api/v1{path}"
        response = httpx2.request(method, address, headers=headers, json=body or None, trust_env=False, timeout=30)
        response.raise_for_status()
        return response.json() if "json" in response.headers.get("Content-Type", "") else response.text

    def in_project(self, method, path, who="admin", **body):
        return self.ask(method, f"/repos/owner/shop{path}", who, **body)

    def create_project(self, folder):
        self.ask("POST", "/admin/users/owner/repos", name="shop", default_branch="main", private=True)
        self.in_project("PUT", "/collaborators/reviewer", permission="write")
        (folder / ".gitea/workflows").mkdir(parents=True)
        (folder / ".gitea/workflows/ci.yml").write_text(WORKFLOW)
        commit_all(folder)
        git(folder, "push", "-q", self.remote.replace("://", f"://owner:{self.token}@"), "main")
        token = self.in_project("POST", "/actions/runners/registration-token")["token"]
        runner = self._as_runner("Register", name="scripted", token=token, labels=["scripted"])["runner"]
        self._runner = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}

    def _as_runner(self, call, **body):
        address = f"{self.site}/api/actions/runner.v1.RunnerService/{call}"
        response = httpx2.post(address, json=body, headers=self._runner, trust_env=False)
        assert response.is_success, response.text
        return response.json()

    def head_of(self, branch):
        return self.in_project("GET", f"/branches/{branch}")["commit"]["id"]

    def file_at(self, commit, path):
        return self.in_project("GET", f"/raw/{path}?ref={commit}")

    def add_issue(self, title, text, comments=()):
        issue = self.in_project("POST", "/issues", "reporter", title=title, body=text)
        for comment in comments:
            self.in_project("POST", "/issues/1/comments", "reporter", body=comment)
        return issue["html_url"]

    def opened(self):
        return [(pull["title"], pull["body"], pull["base"]["ref"]) for pull in self.in_project("GET", "/pulls")]

    def finish_check(self, branch, *, passes=False, log="Ran 3 tests\nFAILED: wrong total"):
        task = eventually(lambda: self._as_runner("FetchTask", tasksVersion=0).get("task"), every=0.1)
        now = timezone.now().isoformat()
        rows = [{"time": now, "content": line} for line in log.split("\n")]
        self._as_runner("UpdateLog", taskId=task["id"], index=0, rows=rows, noMore=True)
        result = "RESULT_SUCCESS" if passes else "RESULT_FAILURE"
        self._as_runner("UpdateTask", state={"id": task["id"], "result": result, "stoppedAt": now})

    def comment_on_line(self, path, line, text, side="new"):
        comments = [{"path": path, f"{side}_position": line, "body": text}]
        self.in_project("POST", "/pulls/2/reviews", "reviewer", event="COMMENT", comments=comments)

    def comment(self, text):
        self.in_project("POST", "/issues/2/comments", "reviewer", body=text)

    def replies(self):
        reviews = [review for page in (1, 2) for review in self.in_project("GET", f"/pulls/2/reviews?page={page}")]
        posts = [post for each in reviews for post in self.in_project("GET", f"/pulls/2/reviews/{each['id']}/comments")]
        posts += self.in_project("GET", "/issues/2/comments")
        return [post["body"] for post in posts if post["user"]["login"] == "owner"]

    def merge(self):
        def merges():
            # It refuses until it has worked out that nothing conflicts.
            with suppress(httpx2.HTTPStatusError):
                self.in_project("POST", "/pulls/2/merge", "reviewer", Do="squash", delete_branch_after_merge=True)
                return True

        eventually(merges, every=0.2)


@pytest.fixture
def gitea(scratch, folder):
    home, port = scratch / "gitea", free_port()
    home.mkdir()
    (home / "app.ini").write_text(SETTINGS.format(user=getpass.getuser(), home=home, port=port))
    program = [require_program("gitea"), "--config", home / "app.ini"]

    def run(*arguments):
        return subprocess.run([*program, *arguments], check=True, capture_output=True, text=True).stdout

    run("migrate")
    tokens = {}
    for name in ("admin", "owner", "reviewer", "reporter"):
        rights = ["--admin"] if name in ("admin", "reporter") else []
        account = [f"--username={name}", f"--email={name}@example.com", "--random-password", *rights]
        token = ["--access-token", f"--access-token-scopes={'all' if rights else SCOPES}"]
        tokens[name] = run("admin", "user", "create", *account, "--must-change-password=false", *token).split()[-1]
    with subprocess.Popen([*program, "web"], stdout=subprocess.DEVNULL) as server:
        forge = Gitea(f"http://127.0.0.1:{port}", tokens)

        def answers():
            with suppress(httpx2.TransportError):
                return forge.ask("GET", "/version")

        try:
            eventually(answers, every=0.1)
            forge.create_project(folder)
            yield forge
        finally:
            server.kill()
