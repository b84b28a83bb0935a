"""Repositories as people have them. Each is made twice: Oda works in one, plain git in the other, and they must agree.

`make test-git` runs this with the oldest git that Oda supports, and with the newest.
"""

from dataclasses import dataclass

import pytest

from sessions_app.pages.viewer import Viewer
from sessions_app.views.review.git_spans import GitSpan
from tests.support import git as support
from tests.support.committing import add_program, oda, oda_commit, push
from tests.support.git import VERSION, git, in_shell
from tests.support.programs import require_program

pytestmark = pytest.mark.slow


@dataclass(frozen=True)
class Kind:
    format: str = ""
    """Options for `git init`."""
    before: str = ""
    """Runs in the repository before its first commit."""
    after: str = ""
    """Runs there once that is pushed."""
    in_worktree: str = ":"
    """What plain git needs before it can check a worktree out."""
    since: tuple = (2, 34)
    program: str = "git"


def config(scope, **settings):
    return "\n".join(f"git config --{scope} {name.replace('_', '.')} {value}" for name, value in settings.items())


CHECK_OUT_AGAIN = "git ls-files -z | xargs -0 rm; git checkout -q ."
CLONE = """
echo more >> far/away; git commit -qam More; git push -q
url=$(git remote get-url origin); cd ..; mv ws first; git clone -q %s "$url" ws
"""
REMOTE_GOES_ON = "cd first; git commit -q --allow-empty -m Theirs; git push -q"
KINDS = {
    "plain": Kind(),
    "reftable": Kind(format="--ref-format=reftable", since=(2, 45)),
    "sha256": Kind(format="--object-format=sha256"),
    "separate git folder": Kind(before="git init -q --separate-git-dir=../apart; git config core.worktree $PWD"),
    "linked worktree": Kind(after="git switch -qd; cd ..; mv ws first; git -C first worktree add -q ../ws main"),
    "relative worktrees": Kind(
        after="git config worktree.useRelativePaths true; git worktree add -q ../more", since=(2, 48)
    ),
    "global autocrlf": Kind(before=config("global", core_autocrlf="true"), after=CHECK_OUT_AGAIN),
    "eol attribute": Kind(before="echo '* text eol=crlf' > .gitattributes", after=CHECK_OUT_AGAIN),
    "clean filter": Kind(
        before="echo '[!.]* filter=shout' > .gitattributes\n"
        + config("local", filter_shout_clean="'tr n N'", filter_shout_smudge="'tr N n'")
    ),
    "git-crypt": Kind(
        before="""
            if [ -e ../../key ]; then git-crypt unlock ../../key
            else git-crypt init; git-crypt export-key ../../key; fi
            echo 'dir/* filter=git-crypt diff=git-crypt' > .gitattributes
        """,
        in_worktree='cp -r ../ws/.git/git-crypt "$(git rev-parse --git-dir)"',
        program="git-crypt",
    ),
    "lfs": Kind(
        before="git lfs install; git lfs track '*.bin'; git remote set-url origin file://${PWD%/ws}/remote.git",
        program="git-lfs",
    ),
    "split index": Kind(before=config("local", core_splitIndex="true")),
    "many files": Kind(before=config("local", feature_manyFiles="true")),
    "sparse index": Kind(
        after="git sparse-checkout init --cone --sparse-index; git sparse-checkout set dir", since=(2, 35)
    ),
    "blobless clone": Kind(after=CLONE % "--filter=blob:none" + REMOTE_GOES_ON),
    "shallow clone": Kind(after=CLONE % "--depth=1"),
    "relative remote": Kind(after="git remote set-url origin ../remote.git"),
    "a Mac's settings": Kind(
        before=config("local", core_ignoreCase="true", core_precomposeUnicode="true", core_fileMode="false")
    ),
    "signed": Kind(
        before=config("global", gpg_format="ssh", user_signingKey="$PWD/../../ssh-key", commit_gpgSign="true")
    ),
    "hooks in the config": Kind(
        after=config("local", hook_stamp_event="commit-msg", hook_stamp_command="'sed -i 1s/^/S:/'"), since=(2, 54)
    ),
    "a person's habits": Kind(
        after=config("global", color_ui="always", status_showUntrackedFiles="no", diff_noPrefix="true")
        + "\n"
        + config("global", merge_ff="false", merge_autoStash="true", log_showSignature="true", commit_verbose="true")
    ),
}
MAKE = """
git init -q --bare -b main {kind.format} remote.git; git -C remote.git config uploadpack.allowFilter true
git init -q -b main {kind.format} ws; cd ws; git remote add origin "forge.example:$(dirname "$PWD")/remote.git"
{kind.before}
mkdir dir far; seq -f 'line %g' 60 | tee shared dir/deep > far/away; seq -f 'other line %g' 30 > moved
echo old > old; echo mine > mine
git add -A; git commit -qm First; git push -qu origin main
{kind.after}
"""
FIRST_TURN = "sed -i 's/line 30/changed/' shared dir/deep; mv moved renamed; echo new > 'é new'"
UNCOMMITTED = r"sed -i 's/line 1\b/mine/' shared"
SECOND_TURN = r"sed -i 's/line 50/agent/' shared dir/deep; rm old; printf '\0\1' > film.bin"
MEANWHILE = "echo later > later; git add later; git commit -qm Later; sed -i s/mine/staged/ mine; git add mine"


@pytest.fixture
def settings_of_git(scratch, monkeypatch):
    config = scratch / "gitconfig"
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    monkeypatch.setitem(support.ENVIRONMENT, "GIT_CONFIG_GLOBAL", str(config))
    monkeypatch.setitem(support.ENVIRONMENT, "HOME", str(scratch))
    # This stands in for ssh, and runs here what git asks of the host.
    add_program(
        scratch / "ssh", 'unset GIT_DIR GIT_OBJECT_DIRECTORY; for last; do :; done; exec sh -c "git ${last#git-}"'
    )
    wanted = {
        "core.sshCommand": scratch / "ssh",
        "ssh.variant": "ssh",
        "user.name": "Test",
        "user.email": "test@example.com",
    }
    for name, value in wanted.items():
        git(scratch, "config", "--global", name, value)
    in_shell(scratch, "ssh-keygen -q -t ed25519 -N '' -f ssh-key")


def files_in(folder):
    paths = [path for path in folder.rglob("*") if ".git" not in path.relative_to(folder).parts and path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def state_of(folder):
    """All that does not depend on the time, or on a branch's name."""
    log = git(folder, "log", "--topo-order", "--no-show-signature", "--no-color", "--format=%T %an %<(7,trunc)%s")
    return {
        "files": files_in(folder),
        "index": git(folder, "ls-files", "--stage", "-v"),
        "status": git(folder, "status", "--porcelain", "-uall"),
        "log": sorted(log.splitlines()),
        "is signed": "gpgsig" in git(folder, "cat-file", "commit", "HEAD"),
    }


def review_by_git(folder):
    in_shell(folder, "git add -A")
    patch = git(folder, "diff", "--cached", "--no-color", "--find-renames", "--textconv", "--name-status", "-z")
    names = [name for name in patch.split("\0") if name and not name[0].isupper()]
    lines = git(folder, "diff", "--cached", "--no-color", "--find-renames", "--textconv", "-U0").splitlines()
    counts = [sum(line[0] == sign and line[:3] != sign * 3 for line in lines) for sign in "+-"]
    in_shell(folder, "git reset -q")
    return sorted(names), counts


def review_by_oda(chat):
    files = GitSpan(Viewer.owner_of(chat.session), chat.version, "uncommitted").files
    names = {name for file in files for name in (file.name, file.old_name)}
    return sorted(names), [sum(file.added for file in files), sum(file.removed for file in files)]


@pytest.mark.parametrize("name", KINDS)
def test_oda_agrees_with_git(name, scratch, settings_of_git, make_chat, owner):
    kind = KINDS[name]
    if kind.since > VERSION:
        pytest.skip(f"This git is too old for {name}.")
    require_program(kind.program)
    folder, oracle = scratch / "oda/ws", scratch / "git/ws"
    for place in (folder, oracle):
        place.parent.mkdir()
        in_shell(place.parent, MAKE.format(kind=kind))

    chat = make_chat(owner, folder)
    card = chat.call("bash", command=FIRST_TURN).turn.change_set.card_files()
    in_shell(oracle, FIRST_TURN)
    assert review_by_oda(chat) == review_by_git(oracle)
    assert sorted(file.name for file in card) == review_by_git(oracle)[0]
    oda_commit(chat, "Mine")
    in_shell(oracle, "git add -A; git commit -qm Mine")
    for place in (folder, oracle):
        in_shell(place, UNCOMMITTED)
    assert state_of(folder) == state_of(oracle)

    chat = make_chat(owner, folder)
    chat.send(f"!{SECOND_TURN}", worktree="")
    git(oracle, "worktree", "add", "-q", "--no-checkout", "-b", "work", "../tree")
    in_shell(oracle.with_name("tree"), f"{kind.in_worktree}; git reset -q --hard; {SECOND_TURN}")
    in_shell(oracle.with_name("tree"), "git add -A; git commit -qm Work")
    for place in (folder, oracle):
        in_shell(place, MEANWHILE)
    oda("apply", chat.id)
    applied = files_in(folder)
    oda_commit(chat, "Work")
    oda("merge", chat.id)
    in_shell(oracle, "git stash -q; git merge -q --no-edit work; git stash pop -q; git add mine")
    assert state_of(folder) == state_of(oracle)
    assert applied == files_in(oracle)

    for place in (folder, oracle):
        in_shell(place, "git switch -qc topic")
    assert "Pushed" in push(chat, in_folder=True)
    in_shell(oracle, "git push -q origin topic")
    remote = folder.with_name("remote.git")
    assert git(remote, "rev-parse", "topic") == git(folder, "rev-parse", "HEAD")
    git(remote, "fsck", "--no-dangling")
    assert files_in(remote / "lfs/objects") == files_in(oracle.with_name("remote.git") / "lfs/objects")
