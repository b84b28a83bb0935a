import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sessions_app.actions.git import pushes
from tests.support.committing import add_program
from tests.support.git import commit_all, git


@pytest.fixture
def remote(folder, scratch, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(scratch / "gitconfig"))
    bare = scratch / "shop.git"
    git(scratch, "init", "-q", "--bare", "-b", "main", bare)
    git(folder, "remote", "add", "origin", bare)
    return bare


def position(chat):
    return pushes.checkout_of(chat.session).position


def test_a_push_runs_no_hook_and_is_never_forced(chat, folder, remote, scratch):
    add_program(folder / ".git/hooks/pre-push", "exit 1")
    add_program(remote / "hooks/post-receive", f"touch {scratch}/escaped")
    git(folder, "config", "remote.origin.push", "+refs/heads/*:refs/heads/*")
    assert "can be pushed to origin" in chat.get("commit")
    assert "Pushed <code>main</code> to origin" in chat.post("push", position=position(chat)).text
    pushed = git(folder, "rev-parse", "HEAD")
    assert git(remote, "rev-parse", "main") == git(folder, "rev-parse", "origin/main") == pushed
    assert not (scratch / "escaped").exists()
    assert git(folder, "rev-parse", "--abbrev-ref", "@{upstream}") == "origin/main\n"

    seen = position(chat)
    git(folder, "commit", "--amend", "-m", "Rewritten")
    assert "The branch has changed" in chat.refusal("push", position=seen)
    assert "never forces" in chat.refusal("push", position=position(chat))
    assert git(remote, "rev-parse", "main") == pushed


def test_over_ssh_it_uses_the_persons_settings_and_links_to_a_pull_request(chat, folder, remote, scratch):
    # This stands in for ssh, and hands the push to the bare repository.
    add_program(scratch / "own ssh", f"unset GIT_DIR GIT_OBJECT_DIRECTORY; exec git receive-pack {remote}")
    add_program(scratch / "repositorys-ssh", f"touch {scratch}/ran")
    git(folder, "config", "--file", scratch / "gitconfig", "core.sshCommand", f'"{scratch}/own ssh"')
    git(folder, "config", "--file", scratch / "gitconfig", "ssh.variant", "simple")
    git(folder, "config", "core.sshCommand", scratch / "repositorys-ssh")
    git(folder, "remote", "set-url", "origin", "git@github.example:team/shop.git")
    git(folder, "switch", "-c", "a<b>$(x)")
    shown = chat.post("push", position=position(chat)).text
    assert git(remote, "rev-parse", "a<b>$(x)") == git(folder, "rev-parse", "HEAD")
    assert git(folder, "rev-parse", "--abbrev-ref", "@{upstream}") == "origin/a<b>$(x)\n"
    assert "a&lt;b&gt;$(x)" in shown
    link = "https://github.example/team/shop/compare/a%3Cb%3E%24%28x%29?expand=1"
    assert link in shown
    assert link in chat.get("commit")
    assert not (scratch / "ran").exists()


class AsksForPassword(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(401)
        self.send_header("WWW-Authenticate", "Basic")
        self.end_headers()


def test_a_remote_that_wants_a_password_gives_the_remedy(chat, folder, remote, scratch, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    git(folder, "config", "credential.helper", f"!touch {scratch}/ran")
    with HTTPServer(("127.0.0.1", 0), AsksForPassword) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        git(folder, "remote", "set-url", "origin", f"http://127.0.0.1:{server.server_port}/shop.git")
        refusal = chat.refusal("push", position=position(chat))
        server.shutdown()
    assert "asks for a password" in refusal
    assert not (scratch / "ran").exists()


def test_pointers_to_large_files_are_not_pushed_without_their_contents(chat, folder, remote):
    (folder / ".gitattributes").write_text("*.md filter=lfs\n")
    commit_all(folder)
    assert "Git LFS" in chat.refusal("push", position=position(chat))
    assert git(remote, "branch") == ""
