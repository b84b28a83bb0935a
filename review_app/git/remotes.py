"""Where a branch is pushed, and the page on which its pull request is opened."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote, urlencode

from review_app.errors import Refusal
from review_app.repository.branch_state import OnBranch
from review_app.repository.running import Git

URL = re.compile(r"(?P<scheme>\w+)://(?:[^/]*@)?(?P<host>[^/:]+)(?P<port>:\d+)?/(?P<path>.+)")
SCP_STYLE = re.compile(r"(?:[^/@]*@)?(?P<host>[^/:]+):(?!//)/?(?P<path>.+)")
CREDENTIALS = re.compile(r"(?<=://)[^/\s]+@")
OFFERED_LINK = re.compile(r"(?m)^remote:\s+(https?://\S+/(?:pulls?|merge_requests|compare)/\S+)")
USUAL_BASES = ("main", "master")
SSH_SECONDS = 10


@dataclass(frozen=True)
class Remote:
    name: str
    url: str

    @property
    def shown_url(self) -> str:
        return without_credentials(self.url)

    def folder(self, root: Path) -> Path | None:
        """Return the remote's folder, or None unless it is on this machine. A relative path starts at `root`."""
        if self.url.startswith("file://"):
            return Path(unquote(self.url.removeprefix("file://"))).resolve()
        if ":" in self.url.partition("/")[0]:
            return None
        return (root / os.path.expanduser(self.url)).resolve()


def without_credentials(text: str) -> str:
    return CREDENTIALS.sub("", text)


def remote_of(checkout: OnBranch) -> Remote:
    """Return the remote that git would push the branch to."""
    settings = checkout.settings()
    names = [match[1] for setting in settings if (match := re.fullmatch(r"remote\.(.+)\.url", setting))]
    branch = f"branch.{checkout.branch}"
    preferred = [settings.get(name) for name in (f"{branch}.pushremote", "remote.pushdefault", f"{branch}.remote")]
    preferred.append(names[0] if len(names) == 1 else "origin")
    for name in preferred:
        if name and name in names:
            return Remote(name, checkout.git.line("remote", "get-url", "--push", "--", name))
    raise Refusal("This branch has no remote to push to. Add one with git remote add origin ADDRESS.")


def is_base_branch(checkout: OnBranch, remote: Remote) -> bool:
    prefix = f"refs/remotes/{remote.name}/"
    if base := checkout.refs.targets.get(f"{prefix}HEAD"):
        return base == prefix + checkout.branch
    return checkout.branch in USUAL_BASES


def without_alias(url: str, unconfined: Git | None) -> str:
    """Return an SSH address with the host for which the person's SSH settings have its name stand."""
    parts = URL.fullmatch(url) or SCP_STYLE.fullmatch(url)
    if unconfined is None or parts is None or url.startswith(("http://", "https://")):
        return url
    settings = unconfined.program(["ssh", "-G", "--", parts["host"]], seconds=SSH_SECONDS).stdout
    named = re.search(r"(?m)^hostname (\S+)", settings.decode(errors="replace"))
    return url[: parts.start("host")] + named[1] + url[parts.end("host") :] if named else url


def pull_request_link(url: str, branch: str, printed: str = "") -> str:
    """Return the page that opens a pull request: one that the push `printed`, a known host's, or ""."""
    parts = URL.fullmatch(url) or SCP_STYLE.fullmatch(url)
    if parts is None:
        return ""
    host = parts["host"].lower()
    site = f"https://{host.removeprefix('ssh.').removeprefix('altssh.')}"
    if url.startswith(("http://", "https://")):
        site = f"{parts['scheme']}://{host}{parts['port'] or ''}"
    for link in OFFERED_LINK.findall(printed):
        offered = URL.fullmatch(link)
        if offered and offered["host"].lower() == host:
            return str(link)
    project = f"{site}/{quote(parts['path'].rstrip('/').removesuffix('.git'), safe='/%')}"
    name = os.fsencode(branch)
    if "github" in host:
        return f"{project}/compare/{quote(name)}?expand=1"
    if "gitlab" in host:
        return f"{project}/-/merge_requests/new?{urlencode({'merge_request[source_branch]': name})}"
    if any(word in host for word in ("gitea", "forgejo", "codeberg")):
        return f"{project}/compare/{quote(name)}"
    return ""
