"""The parts of an agent's messages that Oda uses.

The library's own classes refuse a value that they do not know, and agents add kinds and states with each release.
"""

from collections.abc import Sequence
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel


class Message(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class Block(Message):
    text: str = ""


class Chunk(Message):
    content: Block


class CallContent(Message):
    """Some text, or a diff."""

    type: str = ""
    content: Block = Block()
    path: str = ""
    old_text: str | None = None
    new_text: str | None = None


class Location(Message):
    path: str


class TerminalOutput(BaseModel):
    data: str = ""


class TerminalExit(BaseModel):
    exit_code: int | None = None


class Extras(BaseModel):
    """What agents add to the protocol."""

    terminal_output: TerminalOutput | None = None
    terminal_exit: TerminalExit | None = None
    is_mcp_tool_call: bool = False
    mcp_server: str = Field("", validation_alias=AliasPath("gemini-cli", "mcp", "server_name"))


class CallUpdate(Message):
    """None leaves a field as it was."""

    tool_call_id: str
    title: str | None = None
    kind: str | None = None
    status: str | None = None
    content: list[CallContent] | None = None
    locations: list[Location] | None = None
    raw_input: Any = None
    raw_output: Any = None
    extras: Extras | None = Field(None, alias="_meta")


class Option(Message):
    option_id: str
    kind: str
    name: str = ""


class PermissionRequest(Message):
    tool_call: CallUpdate
    options: list[Option] = Field(max_length=20)

    def answer(self, kind: str, chosen: Sequence[str] = ()) -> dict[str, Any]:
        """The option whose id was chosen, or else the first of that kind."""
        by_id = [option for option in self.options if option.option_id in chosen]
        by_kind = [option for option in self.options if option.kind == kind]
        if fitting := by_id or by_kind:
            return {"outcome": {"outcome": "selected", "optionId": fitting[0].option_id}}
        return NO_ANSWER


NO_ANSWER = {"outcome": {"outcome": "cancelled"}}


class PlanEntry(Message):
    content: str
    status: str = "pending"


class ChecklistUpdate(Message):
    entries: list[PlanEntry]


class Cost(Message):
    amount: float = Field(ge=0, allow_inf_nan=False)
    currency: str


class ContextUse(Message):
    used: int = Field(ge=0)
    size: int = Field(ge=0)
    cost: Cost | None = None
    """Of the whole conversation so far."""


class Tokens(Message):
    total_tokens: int = Field(0, ge=0, lt=2**31)
    output_tokens: int = Field(0, ge=0, lt=2**31)
    cached_read_tokens: int | None = None


class PromptResult(Message):
    stop_reason: str
    usage: Tokens | None = None


class PromptCapabilities(Message):
    image: bool = False


class McpCapabilities(Message):
    http: bool = False


class Capabilities(Message):
    load_session: bool = False
    prompt_capabilities: PromptCapabilities = PromptCapabilities()
    mcp_capabilities: McpCapabilities = McpCapabilities()
    session_capabilities: dict[str, Any] = {}

    def has(self, name: str) -> bool:
        """Whether it answers `session/NAME`."""
        return self.session_capabilities.get(name) is not None


class Greeting(Message):
    protocol_version: int
    agent_capabilities: Capabilities = Capabilities()


class NewSession(Message):
    session_id: str = Field(min_length=1)


class Value(Message):
    """One value of a setting, or a group of them."""

    value: str | None = Field(None, validation_alias=AliasChoices("value", "id", "modelId"))
    name: str = ""
    options: list["Value"] = []


class Setting(Message):
    id: str
    name: str
    category: str | None = None
    current_value: Any = None
    options: list[Value] = []


class Modes(Message):
    current_mode_id: str
    available_modes: list[Value]


class Models(Message):
    current_model_id: str
    available_models: list[Value]


class Settings(Message):
    """Older agents have only `modes` and `models`."""

    config_options: list[Setting] | None = None
    modes: Modes | None = None
    models: Models | None = None


class CommandInput(Message):
    hint: str = ""


class Command(Message):
    name: str
    description: str = ""
    input: CommandInput | None = None


class Commands(Message):
    available_commands: list[Command]
