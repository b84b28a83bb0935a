"""A whole Oda of a test's own, used through its commands alone."""

import json

from tests.support.server import oda

SECRET = """
from sessions_app.models import LanguageModel
stored = LanguageModel.objects.get_or_create(provider="ollama", name="stored")[0]
if not stored.encrypted_secret:
    stored.set_secret("sk-stored")
    stored.save()
print(stored.secret())
"""


class Installation:
    def __init__(self, folder, model, database_url=""):
        self.data, self._model = folder, model
        self._environment = {"ODA_DATA_DIR": str(folder), "ODA_DATABASE_URL": database_url} | model.environment

    def attempt(self, *arguments):
        return oda(*arguments, **self._environment)

    def run(self, *arguments):
        done = self.attempt(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def python(self, code):
        return self.run("shell", "-v0", "-c", code).strip()

    def fill(self, workspace):
        """A chat with all that is awkward to copy. Returns its id."""
        self._model.will_call_all(
            ("read", {"file_path": "README.md"}),
            ("edit", {"file_path": "README.md", "old_string": "Sample", "new_string": "发票\ttab \\N"}),
            ("bash", {"command": r"printf '\0\377' > $'odd\377.bin'; seq 30000", "description": "Make odd things"}),
        )
        self._model.will_say("Done, with a NUL: \0")
        self.python(SECRET)
        return json.loads(self.run("run", "Check the gooseberry invoice", "--workspace", workspace, "--json"))["chat"]

    def assert_carries_on(self, original, chat, workspace):
        """What `fill` made in the original is all here, and work goes on from it."""
        assert self.run("export", chat, "--json") == original.run("export", chat, "--json")
        assert self.python(SECRET) == "sk-stored"
        [stored] = (self.data / "uploads").rglob("step-*.txt")
        assert stored.read_text().split()[-1] == "30000"

        self._model.will_call("session_search", query="gooseberry invoice")
        [search] = json.loads(self.run("run", "Find it", "--workspace", workspace, "--json"))["steps"]
        assert chat in search["result"]
        assert "GIT binary patch" in self.run("diff", chat)
        assert json.loads(self.run("rewind", chat, 1, "--restore", "--json"))["restored"] == ["README.md"]
        assert (workspace / "README.md").read_text() == "# Sample\n"
