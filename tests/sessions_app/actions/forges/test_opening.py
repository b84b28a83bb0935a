import pytest
from django.core.management import CommandError

from tests.support.committing import oda
from tests.support.forges.scripted import Answer
from tests.support.forges.using import form_of
from tests.support.git import commit_all, git
from tests.support.model_server import Failure

pytestmark = pytest.mark.slow


@pytest.fixture
def branch(folder, forge):
    git(folder, "switch", "-c", "fix/total#1")
    (folder / ".github").mkdir()
    (folder / ".github/PULL_REQUEST_TEMPLATE.md").write_bytes("\ufeff## Why\r\n\r\n## Prüfung\r\n".encode())
    commit_all(folder)


def test_the_draft_comes_from_the_change_and_the_template(chat, forge, branch, model, scratch):
    git(scratch, "config", "--file", "gitconfig", "credential.helper", f"store --file {scratch}/stored")
    assert form_of(chat)["description"] == "## Why\n\n## Prüfung"
    model.will_say(f"```markdown\n# Title: Fix the total\n\n## Why\nIt was off. {forge.token}\n```")

    assert oda("pr", chat.id) == {"url": f"{forge.site}/team/shop/pull/2"}
    assert forge.opened() == [("Fix the total", "## Why\nIt was off. [secret:FORGE_TOKEN]", "main")]
    assert "+++ b/.github/PULL_REQUEST_TEMPLATE.md" in model.last_seen
    assert "## Why\\\\n\\\\n## Prüfung" in model.last_seen
    assert not (scratch / "stored").exists()


def test_what_cannot_be_opened_is_refused_before_any_push(chat, folder, forge):
    forge.add_pull("Release", "", "main", "production")
    with pytest.raises(CommandError, match="works on main itself"):
        oda("pr", chat.id)
    git(folder, "switch", "-c", "total")
    with pytest.raises(CommandError, match="no commit that main lacks"):
        oda("pr", chat.id)
    commit_all(folder)
    form = form_of(chat)
    assert "title is empty" in chat.refusal("open_pull_request", **form | {"title": " "})
    assert "has no branch mian" in chat.refusal("open_pull_request", **form | {"base": "mian"})
    commit_all(folder)
    assert "The branch has changed" in chat.refusal("open_pull_request", **form)
    assert not forge.head_of("total")

    git(folder, "remote", "set-url", "origin", "https://elsewhere.example/team/shop.git")
    with pytest.raises(CommandError, match="on no forge that you have connected"):
        oda("pr", chat.id)


def test_a_forges_refusal_is_passed_on_and_the_next_try_opens_it(chat, forge, branch):
    refusal = Answer(422, {"message": "Validation Failed", "errors": [{"message": "No commits between"}]})
    forge.instead = lambda method, path: refusal if method == "POST" else None
    assert "Validation Failed No commits between" in chat.refusal("open_pull_request", **form_of(chat))
    forge.instead = lambda method, path: None
    oda("pr", chat.id, "--title=Mine")
    assert forge.opened()[0][0] == "Mine"


def test_it_opens_from_the_commits_when_the_model_fails(chat, forge, branch, model):
    model.will(Failure(400, "No credit"))
    oda("pr", chat.id)
    assert forge.opened() == [("Save", "## Why\n\n## Prüfung", "main")]


def test_a_forks_pull_request_goes_to_its_upstream(chat, folder, forge, branch):
    git(folder, "clone", "-q", "--bare", forge.bare, forge.root / "me/shop.git")
    git(folder, "remote", "rename", "origin", "upstream")
    git(folder, "remote", "add", "origin", f"{forge.site}/me/shop.git")

    assert oda("pr", chat.id) == oda("pr", chat.id)
    assert [(pull["source"], pull["branch"]) for pull in forge.pulls] == [("me/shop", "fix/total#1")]
    assert not forge.head_of("fix/total#1")
