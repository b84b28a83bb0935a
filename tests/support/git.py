import os
import re
import subprocess

ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.com",
}


def git(folder, *arguments, stdin=None, check=True):
    done = subprocess.run(["git", *arguments], cwd=folder, env=ENVIRONMENT, input=stdin, capture_output=True)
    assert not check or done.returncode == 0, done.stderr.decode()
    return os.fsdecode(done.stdout)


VERSION = tuple(map(int, re.findall(r"\d+", git(".", "version"))[:2]))


def commit_all(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Save")


def state_of(folder):
    """HEAD, the refs, the stash and the index of a repository that `git fsck` finds whole."""
    git(folder, "fsck", "--no-dangling", "--no-reflogs")
    return {
        "head": git(folder, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"),
        "refs": git(folder, "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/tags"),
        "stash": git(folder, "stash", "list", "--format=%H %gs"),
        "index": git(folder, "ls-files", "--stage", "-v"),
    }


def with_identity(folder):
    """Lets a chat's commands commit there."""
    git(folder, "config", "user.name", "Agent")
    git(folder, "config", "user.email", "agent@example.com")


def in_shell(folder, script):
    """The person runs these commands."""
    subprocess.run(["bash", "-ec", script], cwd=folder, env=ENVIRONMENT, check=True)
