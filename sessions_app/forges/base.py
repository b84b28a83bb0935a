"""What Oda asks of a forge. A project is named by its path, as in `owner/name`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from review_app.fields import storable
from sessions_app.models.forge import Check, CheckState, ForgeThread, Post

CONTEXT_LINES = 3
SUMMARY_CHARACTERS = 2000


@dataclass(frozen=True)
class Issue:
    title: str
    posts: list[Post]
    """Its own text, and then the comments."""


@dataclass(frozen=True)
class Branch:
    project: str
    name: str


@dataclass(frozen=True)
class Pull:
    number: int
    url: str
    title: str
    state: str
    base: str
    head: str
    tested: tuple[str, str] | None = None
    """The project and the commit that its checks belong to, if not its own."""

    @property
    def as_fields(self) -> dict[str, Any]:
        """What a `PullRequest` stores of it."""
        return {name: storable(getattr(self, name)) for name in ("url", "title", "state", "base", "head")}


class Forge(ABC):
    def __init__(self, site: str, token: str) -> None:
        # A page has no use for the HTTP library, which is slow to import.
        from sessions_app.forges.client import Client

        self.site = site
        self.client = Client(self.api_address(), token, name=site.partition("://")[2])

    @abstractmethod
    def api_address(self) -> str: ...

    @abstractmethod
    def project_path(self, project: str) -> str:
        """Returns where the project lies in the API."""

    @abstractmethod
    def login(self) -> str:
        """Returns the name of the token's account."""

    def default_branch(self, project: str) -> str:
        return str(self.client.get(self.project_path(project))["default_branch"])

    @abstractmethod
    def head_of(self, branch: Branch) -> str: ...

    @abstractmethod
    def issue(self, project: str, number: int) -> Issue: ...

    @abstractmethod
    def find_open(self, project: str, source: Branch) -> Pull | None: ...

    @abstractmethod
    def open(self, source: Branch, base: Branch, title: str, description: str) -> Pull: ...

    @abstractmethod
    def pull(self, project: str, number: int) -> Pull: ...

    @abstractmethod
    def checks(self, project: str, commit: str) -> list[Check]: ...

    @abstractmethod
    def log(self, project: str, commit: str, check: Check) -> str:
        """Returns a check's log, or "" if it has none on the forge."""

    @abstractmethod
    def threads(self, project: str, number: int) -> list[ForgeThread]: ...

    @abstractmethod
    def reply(self, project: str, number: int, thread: ForgeThread, text: str) -> None: ...


def segment(name: str) -> str:
    return quote(name, safe="", errors="surrogateescape")


def check_of(key: str, name: str, state: CheckState, url: str | None, summary: str | None) -> Check:
    return Check(
        id=key, name=name, state=state, url=web_address(url), summary=(summary or "")[:SUMMARY_CHARACTERS], log=None
    )


def web_address(url: str | None) -> str:
    """Returns an address from a forge if it is safe to link to, and otherwise ""."""
    return url if url and url.startswith(("https://", "http://")) else ""


def post_of(author: dict[str, Any] | None, text: str | None) -> Post:
    """A deleted account is null on GitHub."""
    name = author and (author.get("login") or author.get("username"))
    return Post(author=name or "ghost", text=(text or "").replace("\r\n", "\n"))


def thread_of(key: object, posts: list[Post], *, is_resolved: bool = False) -> ForgeThread:
    """Returns a thread that is on no file."""
    return ForgeThread(
        id=str(key), path="", side="new", last_line=0, line_count=0, lines=[], posts=posts, is_resolved=is_resolved
    )


def put_on_lines(thread: ForgeThread, side: str, first: int, last: int, lines_so_far: list[str]) -> None:
    """`lines_so_far` are those of the file that end with the thread's last."""
    count = min(max(1, last - first + 1), len(lines_so_far))
    lines = [line.removesuffix("\r") for line in lines_so_far[-count - CONTEXT_LINES :]]
    thread.update({"side": side, "last_line": last, "line_count": count, "lines": lines})
