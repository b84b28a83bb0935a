"""What a branch holds beyond its base, and the repository's template for describing that."""

import os
import re
from dataclasses import dataclass

from review_app.repository.branch_state import OnBranch
from review_app.repository.refs import BRANCHES, REMOTES
from review_app.repository.running import fields

TEMPLATE_BYTES = 20_000
TEMPLATE_FOLDERS = (".", ".github/", ".gitea/", ".forgejo/", "docs/", ".gitlab/merge_request_templates/")
TEMPLATE = re.compile(r"(.+/)?pull_request_template(\.md|\.txt)?|\.gitlab/.+/default\.md", re.IGNORECASE)
PLAIN_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color")


@dataclass(frozen=True)
class BranchSummary:
    checkout: OnBranch
    base: str
    """The base's commit as this repository last saw it, or "" if it has not."""

    @classmethod
    def of(cls, checkout: OnBranch, remote: str, base: str) -> "BranchSummary":
        known = checkout.refs.commits
        return cls(checkout, known.get(f"{REMOTES}{remote}/{base}") or known.get(BRANCHES + base, ""))

    def messages(self) -> list[str]:
        """Return the messages of the branch's own commits, oldest first. Without a base, that of the last."""
        extent = [f"{self.base}..{self.checkout.head}"] if self.base else ["-1", self.checkout.head]
        logged = self.checkout.git.run("log", "--reverse", "--no-show-signature", "--format=%B", "-z", *extent, "--")
        return [message.decode(errors="replace").strip() for message in fields(logged)]

    def patch(self) -> str:
        """Return a list of the changed files, and then the changes."""
        if not self.base:
            return ""
        extent = f"{self.base}...{self.checkout.head}"
        return self.checkout.git.run(*PLAIN_DIFF, "--stat=200,150,60", "--patch", extent, "--").decode(errors="replace")

    def template(self) -> bytes:
        """Return the committed template for pull requests, or b"". Git's copy is read, so no link is followed."""
        git = self.checkout.git
        for listed in fields(git.run("ls-tree", "-z", self.checkout.head, "--", *TEMPLATE_FOLDERS)):
            about, _, name = os.fsdecode(listed).partition("\t")
            mode, _, blob = about.split()
            if mode.startswith("100") and TEMPLATE.fullmatch(name):
                return git.run("cat-file", "blob", blob)[:TEMPLATE_BYTES]
        return b""
