"""GitLab's API, with the fields of its reference that Oda reads."""

from tests.support.forges.scripted import Answer, Paged, ScriptedForge, route

PROJECT = "/projects/(?:team%2Fback%2Fshop|5)"
REQUEST = rf"{PROJECT}/merge_requests/(\d+)"


class ScriptedGitLab(ScriptedForge):
    kind = "gitlab"
    api = "/api/v4"
    project = "team/back/shop"
    before_issues = "/-"

    @route("GET", "/user")
    def user(self, query):
        return {"username": "owner"}

    @route("GET", PROJECT)
    def repository(self, query):
        return {"id": 5, "default_branch": "main"}

    @route("GET", f"{PROJECT}/repository/branches/([^/]+)")
    def branch(self, query, name):
        head = self.head_of(name)
        return {"commit": {"id": head}} if head else Answer(404, {"message": "404 Branch Not Found"})

    @route("GET", f"{PROJECT}/repository/files/([^/]+)/raw")
    def raw_file(self, query, path):
        return self.file_at(query["ref"], path)

    @route("GET", f"{PROJECT}/issues/1")
    def issue(self, query):
        issue = self.issues[1]
        return {"title": issue["title"], "description": issue["text"], "author": {"username": "reporter"}}

    @route("GET", f"{PROJECT}/issues/1/notes")
    def issue_notes(self, query):
        notes = [_note("reporter", text) for text in self.issues[1]["comments"]]
        return Paged(notes if query.get("sort") == "asc" else notes[::-1])

    @route("GET", f"{PROJECT}/merge_requests")
    def list_requests(self, query):
        wanted = query["state"], query["source_branch"]
        described = [(self._described(pull), pull["branch"]) for pull in self.pulls]
        return Paged([request for request, branch in described if (request["state"], branch) == wanted])

    @route("POST", f"{PROJECT}/merge_requests")
    def open_request(self, sent):
        if not self.head_of(sent["source_branch"]):
            return Answer(400, {"message": {"source_branch": ["does not exist"]}})
        pull = self.add_pull(sent["title"], sent["description"], sent["source_branch"], sent["target_branch"])
        return self._described(pull)

    @route("GET", REQUEST)
    def request(self, query, number):
        request = self._described(self.pull_numbered(number))
        # The last commit's pipeline stays until the next one's has been made.
        commit = self.checks and self.checks[-1]["commit"]
        pipeline = {"project_id": 5, "sha": f"merged{commit}", "ref": f"refs/merge-requests/{number}/merge"}
        return request | {"head_pipeline": pipeline if commit else None}

    @route("GET", rf"{PROJECT}/repository/commits/merged(\w+)")
    def merged_result(self, query, commit):
        return {"parent_ids": [self.head_of("main"), commit]}

    @route("GET", f"{REQUEST}/discussions")
    def discussions(self, query, number):
        discussions = [{"id": "0", "notes": [_note("owner", "added 1 commit") | {"system": True}]}]
        for thread in self.threads + self.comments:
            notes = [_note(*post) for post in thread["posts"]]
            if "path" in thread:
                is_new = thread["side"] == "new"
                notes[0]["resolved"] = False
                notes[0]["position"] = {
                    "head_sha": thread["commit"] if is_new else "0" * 40,
                    "base_sha": "0" * 40 if is_new else thread["commit"],
                    "new_path": thread["path"],
                    "old_path": thread["path"],
                    "new_line": thread["line"] if is_new else None,
                    "old_line": None if is_new else thread["line"],
                    "line_range": None,
                }
            discussions.append({"id": str(thread["id"]), "notes": notes})
        return Paged(discussions)

    @route("POST", rf"{REQUEST}/discussions/(\w+)/notes")
    def add_note(self, sent, number, discussion):
        (thread,) = [thread for thread in self.threads + self.comments if thread["id"] == int(discussion)]
        thread["posts"].append(("owner", sent["body"]))
        return _note("owner", sent["body"])

    @route("GET", rf"{PROJECT}/repository/commits/(\w+)/statuses")
    def statuses(self, query, commit):
        states = {True: "success", False: "failed", None: "running"}
        rest = {"allow_failure": False, "target_url": None, "description": None}
        own = [check for check in self.checks if f"merged{check['commit']}" == commit]
        return Paged(
            [{"id": each["id"], "name": each["name"], "status": states[each["passes"]]} | rest for each in own]
        )

    @route("GET", rf"{PROJECT}/jobs/(\d+)/trace")
    def trace(self, query, job):
        (log,) = [check["log"] for check in self.checks if check["id"] == int(job)]
        return f"section_start:1798794000:step_script\r\x1b[0K\x1b[36;1m{log}\x1b[0;m\n"

    def _described(self, pull):
        return {
            "iid": pull["number"],
            "web_url": f"{self.site}/{self.project}/-/merge_requests/{pull['number']}",
            "title": pull["title"],
            "state": "opened" if pull["state"] == "open" else pull["state"],
            "target_branch": pull["base"],
            "source_project_id": 5,
            "sha": self.head_of(pull["branch"]),
        }


def _note(author, text):
    return {"author": {"username": author}, "body": text, "system": False}
