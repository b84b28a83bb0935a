"""Reads the addresses of forges, of their repositories and of their issues."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from review_app.errors import Refusal
from review_app.git.remotes import SCP_STYLE, URL
from sessions_app.models import ForgeConnection
from sessions_app.models.hosts import Host

Kind = ForgeConnection.Kind
PUBLIC_SITES = {
    "https://github.com": Kind.GITHUB,
    "https://gitlab.com": Kind.GITLAB,
    "https://codeberg.org": Kind.GITEA,
}
USUAL_SITES: dict[str, str] = {kind: site for site, kind in PUBLIC_SITES.items() if kind != Kind.GITEA}
ISSUE = re.compile(r"(https?://[\w.:-]+(?:/\.?\w[\w.-]*){2,20})(?:/-)?/(?:issues|work_items)/(\d{1,9})\b", re.ASCII)


@dataclass(frozen=True)
class IssueLink:
    url: str
    project_url: str
    number: int


def site_in(written: str) -> str:
    """Returns a forge's address as it is stored, from the way in which a person wrote it."""
    written = written.strip().rstrip("/")
    if not written:
        raise Refusal("The address is empty. Write that of the forge's front page.")
    address = written if "://" in written else f"https://{written}"
    host = Host.parse(address)
    parts = urlsplit(address)
    is_plain = parts.scheme in ("https", "http") and not host.is_pattern and not re.search(r"[\s@?#]", address)
    if not is_plain or len(address) > 300 or not address.isprintable():
        raise Refusal("That is not a forge's address. Write that of its front page, such as https://github.com.")
    root = f"{parts.scheme}://{parts.netloc.lower()}"
    return root if root in PUBLIC_SITES else root + parts.path


def project_on(site: str, url: str) -> str:
    """Returns the project that a remote's or a page's address names, or "" if that is not on this forge."""
    parts = URL.fullmatch(url) or SCP_STYLE.fullmatch(url)
    if parts is None:
        return ""
    forge = urlsplit(site)
    host = parts["host"].lower()
    path = unquote(parts["path"]).strip("/").removesuffix(".git")
    if not url.startswith(("http://", "https://")):
        return path if forge.hostname in (host, host.removeprefix("ssh.").removeprefix("altssh.")) else ""
    prefix = f"{forge.path}/".lstrip("/")
    is_there = host + (parts["port"] or "") == forge.netloc and path.startswith(prefix)
    return path.removeprefix(prefix) if is_there else ""


def connection_for(connections: Iterable[ForgeConnection], url: str) -> tuple[ForgeConnection, str] | None:
    """Returns the first connection whose forge has this address, with the project that it names."""
    for connection in connections:
        if project := project_on(connection.site, url):
            return connection, project
    return None


def issues_in(text: str) -> list[IssueLink]:
    return list(dict.fromkeys(IssueLink(found[0], found[1], int(found[2])) for found in ISSUE.finditer(text)))
