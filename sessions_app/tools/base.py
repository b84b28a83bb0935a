"""What a tool is, and what it may ask of the turn that calls it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel

from review_app.access import Access
from review_app.models import ChangeSet
from sessions_app.models import Account, Attachment, Job, Session, Step, Turn

Card = dict[str, Any]
A = TypeVar("A", bound=BaseModel)


@dataclass
class Result:
    text: str
    """What the model is told. The turn stores a long one apart, and passes on its head and tail."""
    card: Card = field(default_factory=dict)
    """What the tool's template draws. The row shows its `title`, `added` and `removed`, and opens a file at `line`."""
    images: Sequence[Attachment] = ()
    stored: Path | None = None
    """Set by a tool that has already written its whole output to `TurnContext.result_path` and shortened `text`."""


class TurnContext(Protocol):
    """One step's view of its turn, and the only way that a tool reaches upward."""

    @property
    def chat(self) -> Session: ...

    @property
    def account(self) -> Account: ...

    @property
    def turn(self) -> Turn: ...

    @property
    def step(self) -> Step: ...

    @property
    def access(self) -> Access:
        """Under the chat's mode as it is now. A Refusal when the chat has no workspace."""

    @property
    def result_path(self) -> Path:
        """Where this step's whole output belongs if it is too large for the chat. Its folder may not exist yet."""

    @property
    def callable_tools(self) -> Sequence[str]: ...

    async def change_set(self) -> ChangeSet:
        """Where a write belongs: for a helper chat, in a turn of the chat that it works for."""

    def emit(self, output: str) -> None:
        """Shows the step's output so far, in place of what was shown before. Cheap enough to call on every chunk."""

    async def ask(self, question: str, *, widen_to: str = "") -> None:
        """Returns if the person allows it, else raises a Refusal. The question completes "Oda wants to …"."""

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        """Runs a nested step, under the same sandbox and approvals. Raises a Refusal unless it settles."""

    async def set_todos(self, todos: list[dict[str, str]]) -> None: ...

    async def start_job(self, description: str, work: Callable[[Path], Awaitable[str]]) -> Job:
        """`work` writes its output to the path and returns its closing words. It is cancelled to stop it."""

    async def stop_job(self, job: Job) -> None: ...

    async def run_helper(self, description: str, prompt: str) -> str:
        """Runs a helper chat to its end and returns its answer."""

    async def start_helper(self, description: str, prompt: str) -> Job: ...


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Callable[[TurnContext, A], Awaitable[Result]]
    """Raises a Refusal to fail the step."""
    verb: str
    icon: str
    target: str = ""
    """The argument that titles the row when the call has no description. `file_path` makes it a link."""
    template: str = ""
    intent: Callable[[A], Card] | None = None
    """The card to show while the step runs or waits for approval."""
    read_only: bool = False
    needs_workspace: bool = False
    screened: bool = False
    """Auto review looks at each call first."""
    offered: Callable[[Session, Account], bool] = lambda chat, account: True
    schema: dict[str, Any] | None = None
    """In place of the one that `arguments` gives."""
