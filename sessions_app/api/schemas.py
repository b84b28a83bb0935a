"""What the routes take and give. docs/reference.md has the objects in full."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from sessions_app.models import Approval, Mode, Turn

# PostgreSQL takes no NUL. With a pattern, pydantic also refuses a lone surrogate.
Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class Input(BaseModel):
    # A mistyped "worktree" must not start a chat in the person's own folder.
    model_config = ConfigDict(extra="forbid")


class NewChat(Input):
    prompt: Text
    workspace: str = Field(pattern=r"^/[^\x00]*$", description="The folder's whole path on the server.")
    worktree: bool = False
    model: Text | None = None
    mode: Mode = Mode.WORKSPACE_WRITE


class Message(Input):
    prompt: Text
    steer: bool = Field(False, description="Hand it to the running turn, instead of queueing it.")


class Answer(Input):
    answer: Approval.Answer
    instructions: Text = Field("", description="What to do instead, or comments on a plan.")
    replies: list[Text] = Field([], description="For the agent's questions: an answer to each.")
    option: int | None = Field(None, description="With allow: one of another agent's own answers, counted from 0.")


class Rewind(Input):
    turn: int
    restore: bool = False
    commands: bool = Field(False, description="With restore: also put back what Oda's commands changed.")


class NewCommit(Input):
    message: Text
    all: bool = Field(False, description="Commit all that is uncommitted, not only the chat's changes.")


class Output(BaseModel):
    # The objects are those of `--json`, which may hold more than is described here.
    model_config = ConfigDict(extra="allow")


class Link(Output):
    chat: str
    url: str


class ChatItem(Output):
    chat: str
    title: str
    workspace: str | None
    updated: str


class ChatList(Output):
    chats: list[ChatItem]
    next: str | None = Field(description="The address of the next page.")


class TurnResult(Output):
    turn: int
    state: Turn.State
    answer: str
    error: str | None
    steps: list[dict[str, Any]]
    changes: dict[str, Any]


class Chat(ChatItem, Link):
    mode: Mode
    turns: list[TurnResult]
    approvals: list[dict[str, Any]] = Field(description="Those that wait for an answer.")


Skipped = list[dict[Literal["path", "reason"], str]]


class Report(Output):
    restored: list[str]
    deleted: list[str]
    skipped: Skipped


class Rewound(Report):
    version: int
    prompt: str
    warnings: list[str]


class Committed(Output):
    commit: str | None
    files: list[str]
    skipped: Skipped
